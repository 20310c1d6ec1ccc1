version: 1
about: >-
  An image that never registers reaches one node and halts. A fix that is still broken halts again. A revert then
  finishes with no command.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {}}
    images: {ami-bad: {defect: neverRegisters}, ami-worse: {defect: neverRegisters}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 10}}
    rollouts: {prod: {pools: [default], launches: Latest, steps: [{nodes: 1, soak: 2m}, {nodes: "25%", soak: 3m}], halt: {initializeWithin: 2m}}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - at: 10m
    expect:
      rollouts: {prod: {phase: Halted, bad: {default-11: NotRegistered}, cause: default-11}}
      nodes: {default: {ami-x86-1: 10, ami-bad: 1}}
      newNodes: {default: 1}
    classes: {default: {amiSelectorTerms: [{id: ami-worse}]}}
  - at: 18m
    expect:
      rollouts: {prod: {phase: Halted, bad: {default-12: NotRegistered}}}
      nodes: {default: {ami-x86-1: 10, ami-worse: 1}}
      newNodes: {default: 1}
      said: [HaltLifted]
    classes: {default: {amiSelectorTerms: [{alias: al2023@latest}]}}
  - {at: 35m, expect: {rolled: true, nodes: {default: {ami-x86-1: 10}}}}
