version: 1
about: >-
  With badNodes: 2, the first bad node is NotReady and uses up the pool's budget, so no second node can go. The
  rollout halts.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    images: {ami-bad: {defect: notReady, after: 2m}}
    workloads: {web: {replicas: 4}}
    rollouts: {prod: {pools: [default], launches: Latest, halt: {badNodes: 2}}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 25m, expect: {rollouts: {prod: {phase: Halted}}}}
