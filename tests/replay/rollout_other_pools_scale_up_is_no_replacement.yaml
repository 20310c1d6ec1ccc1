version: 1
about: >-
  A released node's pods fit on old nodes, and at that moment another pool scales up for a pod that crash-loops. That
  node is no part of the rollout.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {podsPerNode: 2}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}, ci: {amiSelectorTerms: [{id: ami-x86-1}], userData: ci}}
    pools: {ci: {template: {spec: {nodeClassRef: {name: ci}}}}}
    workloads: {web: {replicas: 13}}
    rollouts: {prod: {pools: [default], launches: Latest}}
  - {at: 1m, workloads: {web: {replicas: 13}}}
  - {at: 1m 30s, workloads: {web: {replicas: 12}, x: {replicas: 0}}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - {at: 2m 20s, workloads: {build: {pool: ci, replicas: 1, crashLoops: true}}}
  - {at: 2h, expect: {rollouts: {prod: {phase: Idle}}, notSaid: [Stalled, BadNode]}}
