version: 1
about: >-
  In an empty pool, a change that cannot boot halts before any pod needs a node.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {}
    images: {ami-bad: {defect: neverRegisters}}
    rollouts:
      prod: {pools: [default], steps: [{nodes: 1, soak: 2m}, {nodes: "50%", soak: 2m}], halt: {initializeWithin: 2m}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 6m, expect: {rollouts: {prod: {phase: Halted}}}}
  - {at: 6m, workloads: {web: {replicas: 2}}}
  - {at: 8m, expect: {nodes: {default: {ami-x86-1: 2}}, pods: {web: {Ready: 2}}}}
