version: 1
about: >-
  One node of the first pool has a do-not-disrupt pod. A blocked node does not block the rollout: once the rest of that
  pool has soaked, the second pool gets its turn.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {}}
    pools: {batch: {}}
    workloads: {web: {replicas: 4}, jobs: {pool: batch, replicas: 4}, notebook: {pool: batch, replicas: 1}}
    rollouts: {prod: {pools: [batch, default], launches: Latest}}
  - {at: 1m, workloads: {notebook: {pool: batch, replicas: 1, doNotDisrupt: true}}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - {at: 12h, expect: {nodes: {default: {ami-x86-2: 4}}}}
