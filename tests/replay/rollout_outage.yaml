version: 1
about: >-
  With every replica down, no node goes but those already released, at most ten. Scale-ups and interruptions go on,
  and a pool in no NodeRollout never notices. The next leader carries on at the same step.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}, other: {}}
    workloads: {web: {replicas: 14}, other: {pool: other, replicas: 2}}
    rollouts: {prod: {pools: [default], launches: Latest, steps: [{nodes: 1, soak: 2m}], halt: {initializeWithin: 2m}}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - {at: 4m, expect: {rollouts: {prod: {step: 1, soaking: true}}}, stop: true}
  - {at: 5m, workloads: {web: {replicas: 15}, other: {pool: other, replicas: 3}}, interrupt: {default: oldest}}
  - {at: 7m, pools: {other: {template: {metadata: {labels: {team: a}}}}}}
  - at: 20m
    expect:
      nodes: {default: {ami-x86-1: 12, ami-x86-2: 3}, other: {ami-x86-2: 3}}
      newNodes: {default: 0, other: 3}
      said: [the gate does not answer]
    start: {}
  - {at: 20m 30s, expect: {rollouts: {prod: {step: 1, soaking: true}}, gated: [default], released: []}}
  - {at: 21m, capacity: false}
  - {at: 23m, expect: {rollouts: {prod: {step: 2, released: 10}}}, stop: true, capacity: true}
  - {at: 35m, expect: {nodes: {default: {ami-x86-1: 2, ami-x86-2: 13}}}, start: {}}
  - {at: 45m, expect: {rolled: true}}
