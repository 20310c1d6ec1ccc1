version: 1
about: >-
  The API server refuses one read in fifty. Every node is still seen to be well every few seconds, so a good change to
  60 nodes takes about its usual time.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 60}}
    rollouts: {prod: {pools: [default], launches: Latest, steps: [{nodes: 1, soak: 5m}]}}
  - {faults: [{action: list pods, error: throttled, percent: 2}, {action: get nodes, error: throttled, percent: 2}]}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - {at: 45m, expect: {rollouts: {prod: {phase: Idle}}}}
