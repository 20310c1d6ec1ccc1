version: 1
about: >-
  In a pool that scales, consolidates and loses nodes, a good change ends, and the canary outlasts consolidation.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {consolidates: true}
referee: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 4, maxUnavailable: 1}}
    rollouts:
      prod: {pools: [default], steps: [{nodes: 1, soak: 2m}, {nodes: "50%", soak: 2m}], halt: {initializeWithin: 2m}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - {at: 2m 20s, workloads: {web: {replicas: 6, maxUnavailable: 1}}, interrupt: {default: oldest}}
  - {at: 5m, workloads: {web: {replicas: 9}}}
  - {at: 7m, interrupt: {default: newest}}
  - {at: 9m, workloads: {web: {replicas: 7}}}
  - {at: 35m, expect: {rollouts: {prod: {phase: Idle}}, nodes: {default: {ami-x86-2: 7}}, pods: {web: {Ready: 7}}}}
