version: 1
about: >-
  Dropping the pool, deleting the NodeRollout, observing and release-all each give stock behaviour back, and leave no
  trace.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 3}}
    rollouts: {prod: {pools: [default], launches: Latest, steps: [{nodes: 1, soak: 1h}], halt: {initializeWithin: 2m}}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - {at: 4m, expect: {held: {default: 2}}, rollouts: {prod: {pools: []}}}
  - at: 6m
    expect: {traces: 0, nodes: {default: {ami-x86-2: 3}}}
    rollouts: {prod: {pools: [default]}}
  - {at: 7m, classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}}
  - {at: 9m, expect: {held: {default: 2}}, rollouts: {prod: null}}
  - at: 11m
    expect: {traces: 0, nodes: {default: {ami-x86-1: 3}}}
    rollouts: {prod: {pools: [default], launches: Latest}}
  - {at: 12m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - {at: 14m, expect: {held: {default: 2}}, start: {config: {mode: "off", rollout: {mode: observe}}}}
  - at: 16m
    expect: {traces: 0, nodes: {default: {ami-x86-2: 3}}}
    start: {config: {mode: "off", rollout: {mode: manage}}}
  - {at: 17m, classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}}
  - {at: 19m, expect: {held: {default: 2}}, releaseAll: true}
  - at: 21m
    expect: {traces: 0, nodes: {default: {ami-x86-1: 3}}}
  - {at: 22m, expect: {rollouts: {prod: {ready: False/ReleasedAll}}, gated: []}}
