version: 1
about: >-
  Older RBAC does not allow a list of Nodes. Karpenter's Lease shows that it runs, so a canary that never registers still halts.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    images: {ami-bad: {defect: neverRegisters}}
    workloads: {web: {replicas: 2}}
    rollouts: {prod: {pools: [default], launches: Latest, halt: {initializeWithin: 2m}}}
    faults: [{action: list nodes, error: denied}]
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 5m, expect: {rollouts: {prod: {phase: Halted}}}}
