version: 1
about: >-
  The second pool starts once the first is done and has soaked.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}, api: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 3}, api: {pool: api, replicas: 3}}
    rollouts: {prod: {pools: [default, api], launches: Latest, steps: [{nodes: 1, soak: 2m}], halt: {initializeWithin: 2m}}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - at: 7m 30s
    expect: {rollouts: {prod: {pool: default, step: 2, soaking: true}}, newNodes: {default: 3, api: 0}, held: {api: 3}}
  - {at: 10m, expect: {rollouts: {prod: {pool: api, step: 1}}, newNodes: {api: 1}}}
  - {at: 18m, expect: {rolled: true, newNodes: {api: 2}}}
