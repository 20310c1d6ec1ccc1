version: 1
about: >-
  No node of the first pool lives as long as a soak, and the second pool still gets its turn.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}, api: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 1}, api: {pool: api, replicas: 3}}
    rollouts: {prod: {pools: [default, api], launches: Latest}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - {at: 12m, interrupt: {default: oldest}}
  - {at: 24m, interrupt: {default: oldest}}
  - {at: 36m, interrupt: {default: oldest}}
  - {at: 48m, interrupt: {default: oldest}}
  - {at: 60m, interrupt: {default: oldest}}
  - {at: 72m, interrupt: {default: oldest}}
  - {at: 84m, interrupt: {default: oldest}}
  - {at: 96m, interrupt: {default: oldest}}
  - {at: 108m, interrupt: {default: oldest}}
  - {at: 120m, interrupt: {default: oldest}}
  - {at: 125m, expect: {rollouts: {prod: {phase: Idle}}, nodes: {api: {ami-x86-2: 3}}}}
