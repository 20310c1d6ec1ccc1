version: 1
about: >-
  Containers on the new image are OOM-killed every 11 minutes. Each restart starts the soak again, and the third
  halts.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    images: {ami-bad: {defect: podsRestart, every: 11m}}
    workloads: {web: {replicas: 4}}
    rollouts: {prod: {pools: [default], launches: Latest}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 40m, expect: {rollouts: {prod: {phase: Halted, bad: {default-5: PodRestarting}}}, newNodes: {default: 1}, notSaid: [StepSoaked]}}
