version: 1
about: >-
  An edit of a pool's template or requirements is staged like any other drift.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 4}}
    rollouts: {prod: {pools: [default], launches: Latest, steps: [{nodes: 1, soak: 2m}, {nodes: "25%", soak: 3m}], halt: {initializeWithin: 2m}}}
  - {at: 2m, pools: {default: {template: {metadata: {labels: {team: a}}}}}}
  - {at: 4m, expect: {rollouts: {prod: {step: 1, cause: NodePoolDrifted}}, newNodes: {default: 1}, held: {default: 3}}}
  - at: 16m
    expect: {rolled: true, newNodes: {default: 3}}
    pools: {default: {template: {spec: {requirements: [{key: topology.kubernetes.io/zone, operator: In, values: [us-west-2a]}]}}}}
  - {at: 18m, expect: {rollouts: {prod: {step: 1, total: 2}}, newNodes: {default: 1}, held: {default: 1}}}
  - {at: 32m, expect: {rolled: true, newNodes: {default: 1}}}
