version: 1
about: >-
  A large change waits for a person. An approval outlives a restart and a replaced NodeRollout, but not a later edit.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 4}}
    rollouts: {prod: {pools: [default], launches: Latest, steps: [{nodes: 1, soak: 2m}, {nodes: "25%", soak: 3m}], halt: {initializeWithin: 2m}, approval: {above: 3}}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - {at: 10m, expect: {rollouts: {prod: {phase: AwaitingApproval}}, held: {default: 4}}, approve: [prod]}
  - {at: 10m 30s, replace: [prod], start: {}}
  - at: 12m
    expect: {rollouts: {prod: {phase: Progressing}}, newNodes: {default: 1}}
    approve: [prod]
    classes: {default: {tags: {Name: later}}}
  - {at: 20m, expect: {rollouts: {prod: {phase: AwaitingApproval}}, newNodes: {default: 0}, held: {default: 4}}, approve: [prod]}
  - {at: 35m, expect: {rolled: true, newNodes: {default: 4}}}
