version: 1
about: >-
  Every node of a new image fails an hour after the rollout has ended. nodeward says so, and does nothing else.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    images: {ami-bad: {defect: podsCrashLoop, after: 1h}}
    workloads: {web: {replicas: 4}}
    rollouts: {prod: {pools: [default], launches: Latest, steps: [{nodes: 1, soak: 5m}]}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 30m, expect: {rollouts: {prod: {phase: Idle}}, newNodes: {default: 4}}}
  - {at: 1h 40m, expect: {rollouts: {prod: {phase: Idle}}, said: [sampled nodes fail], newNodes: {default: 0}, notSaid: [Halted]}}
