version: 1
about: >-
  A pool that waits for an approval is moved to another NodeRollout by one sync, which applies the two objects 12
  seconds apart. As with a rename, it does not run free in between.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}, batch: {}}
    workloads: {web: {replicas: 10}}
    rollouts: {prod: {pools: [batch, default], launches: Latest, approval: {above: 0}}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - {at: 10m 10s, rollouts: {prod: {pools: [batch]}}}
  - {at: 10m 22s, rollouts: {web: {pools: [default], launches: Latest, approval: {above: 0}}}}
  - {at: 11m, rollouts: {prod: {pools: [batch]}}}
  - {at: 20m, expect: {newNodes: {default: 0}}}
