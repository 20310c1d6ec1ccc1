version: 1
about: >-
  Where the chart owns the entries, a pool in them that has no NodeRollout is let through, and one that has is staged.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}, api: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 3}, api: {pool: api, replicas: 3}}
    rollouts: {prod: {pools: [default], launches: Latest, steps: [{nodes: 1, soak: 2m}], halt: {initializeWithin: 2m}}}
    gate: {fixed: true, entries: {pools: [default, api]}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - {at: 4m, expect: {newNodes: {default: 1, api: 3}, calls: {update mutatingwebhookconfigurations: 0}}}
