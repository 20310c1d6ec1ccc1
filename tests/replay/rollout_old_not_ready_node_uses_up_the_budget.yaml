version: 1
about: >-
  An old node is NotReady and uses up the pool's budget. The status names it, and no release moves from node to node
  meanwhile.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    workloads: {web: {replicas: 8}}
    rollouts: {prod: {pools: [default], launches: Latest}}
  - {at: 1m, nodes: {default/newest: {becomes: {defect: notReady}}}}
  - {at: 5m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - {at: 10m, expect: {rollouts: {prod: {waitingReason: Budget, waitingFor: node-default-8}}}}
  - {at: 2h 10m, expect: {rollouts: {prod: {stalled: Budget}}, calls: {patch nodeclaims: 0}}}
