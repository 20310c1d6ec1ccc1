version: 1
about: >-
  The canary is NotReady for 30 seconds in every 5 minutes. That never adds up to the deadline, and is bad all the
  same.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    images: {ami-bad: {defect: flaps, every: 5m, for: 30s}}
    workloads: {web: {replicas: 4}}
    rollouts: {prod: {pools: [default], launches: Latest}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 20m, expect: {rollouts: {prod: {phase: Halted, bad: {default-5: NotReady}}}, newNodes: {default: 1}, notSaid: [StepSoaked]}}
