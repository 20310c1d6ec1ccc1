version: 1
about: >-
  The userData of a pool with no node is broken. The nodes that come an hour later are on trial all the same.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    defects: {boot: {when: {class: {userData: broken}}, defect: notReady}}
    workloads: {}
    rollouts: {prod: {pools: [default], launches: Latest}}
  - {at: 2m, classes: {default: {userData: broken}}}
  - {at: 1h, expect: {rollouts: {prod: {phase: Idle}}}, workloads: {web: {replicas: 1}}}
  - {at: 1h 12m, expect: {rollouts: {prod: {phase: Halted, bad: {default-1: NotReady}}}}}
