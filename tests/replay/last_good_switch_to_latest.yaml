version: 1
about: >-
  Switching to Latest in the boot check deletes the canary and the copies.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 4, maxUnavailable: 1}}
    rollouts:
      prod: {pools: [default], launches: LastGood, steps: [{nodes: 1, soak: 2m}, {nodes: "50%", soak: 2m}], halt: {initializeWithin: 2m}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - {at: 3m, rollouts: {prod: {launches: Latest}}}
  - {at: 20m, expect: {rollouts: {prod: {phase: Idle}}, nodes: {default: {ami-x86-2: 4}}, copies: 0, said: [CanaryDeleted]}}
