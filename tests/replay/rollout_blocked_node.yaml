version: 1
about: >-
  A node that a PDB blocks is not the canary, and does not hold up the others. The rollout ends without it,
  and it stays released and is named.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {db: {replicas: 1, maxUnavailable: 0}}
    rollouts: {prod: {pools: [default], launches: Latest, steps: [{nodes: 1, soak: 2m}]}}
  - {at: 1m, workloads: {web: {replicas: 3}}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - {at: 4m, expect: {newNodes: {default: 1}, held: {default: 3}, exist: [NodeClaim/default-1]}}
  - at: 15m
    expect: {rollouts: {prod: {phase: Idle, blocked: [default-1]}}, nodes: {default: {ami-x86-1: 1, ami-x86-2: 3}}}
    workloads: {db: {replicas: 1, maxUnavailable: 1}}
  - {at: 22m, expect: {rolled: true}}
