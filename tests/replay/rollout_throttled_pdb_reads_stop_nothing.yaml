version: 1
about: >-
  The API server refuses one in five reads of PDBs and pods. A good change takes little longer for it.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 12, maxUnavailable: 3}}
    rollouts: {prod: {pools: [default], launches: Latest, steps: [{nodes: 1, soak: 5m}]}}
  - {faults: [{action: list poddisruptionbudgets, error: throttled, percent: 20}, {action: list pods, error: throttled, percent: 20}]}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - {at: 30m, expect: {rollouts: {prod: {phase: Idle}}, nodes: {default: {ami-x86-2: 12}}}}
