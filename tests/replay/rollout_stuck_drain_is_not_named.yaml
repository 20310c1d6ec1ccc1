version: 1
about: >-
  A released node is stuck in its drain and uses up the pool's budget, so nothing else can go. The status names that
  node.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {}}
    workloads: {slow: {replicas: 1}}
    rollouts: {prod: {pools: [default], launches: Latest}}
  - {at: 1m, workloads: {web: {replicas: 5}}}
  - {at: 3m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - {at: 3m 50s, workloads: {slow: {replicas: 1, doNotDisrupt: true}}}
  - {at: 6h, expect: {rollouts: {prod: {waitingFor: default-1}}}}
