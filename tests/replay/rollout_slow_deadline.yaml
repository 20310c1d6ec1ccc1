version: 1
about: >-
  Karpenter deletes a claim that has not registered in 15 minutes. With a longer deadline than that, the rollout still
  halts.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {}}
    images: {ami-bad: {defect: neverRegisters}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 4}}
    rollouts: {prod: {pools: [default], launches: Latest, steps: [{nodes: 1, soak: 2m}, {nodes: "25%", soak: 3m}], halt: {initializeWithin: 20m}}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 45m, expect: {rollouts: {prod: {phase: Halted, bad: {default-5: NotRegistered}}}, newNodes: {default: 1}}}
