version: 1
about: >-
  An image that stays NotReady reaches one node and halts. A fix that is still broken halts again. A good image then
  finishes with no command.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {}}
    images: {ami-bad: {defect: notReady}, ami-worse: {defect: notReady}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 10}}
    rollouts: {prod: {pools: [default], launches: Latest, steps: [{nodes: 1, soak: 2m}, {nodes: "25%", soak: 3m}], halt: {initializeWithin: 2m}}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - at: 10m
    expect:
      rollouts: {prod: {phase: Halted, bad: {default-11: NotReady}, cause: default-11}}
      nodes: {default: {ami-x86-1: 10, ami-bad: 1}}
      newNodes: {default: 1}
    classes: {default: {amiSelectorTerms: [{id: ami-worse}]}}
  - at: 18m
    expect:
      rollouts: {prod: {phase: Halted, bad: {default-12: NotReady}}}
      nodes: {default: {ami-x86-1: 10, ami-worse: 1}}
      newNodes: {default: 1}
      said: [HaltLifted]
    classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}
  - {at: 35m, expect: {rolled: true, nodes: {default: {ami-x86-2: 10}}}}
