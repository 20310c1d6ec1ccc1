version: 1
about: >-
  A halt outlasts Karpenter's giving up on the replacement. Going back to a target that was halted stays halted, until
  someone resumes.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {}}
    images: {ami-bad: {defect: neverRegisters}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 4}}
    rollouts: {prod: {pools: [default], launches: Latest, steps: [{nodes: 1, soak: 2m}, {nodes: "25%", soak: 3m}], halt: {initializeWithin: 2m}}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - at: 25m
    expect: {rollouts: {prod: {phase: Halted}}, newNodes: {default: 1}, released: [], nodes: {default: {ami-x86-1: 4}}}
    classes: {default: {amiSelectorTerms: [{alias: al2023@latest}]}}
  - {at: 27m, expect: {rolled: true}, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - at: 32m
    expect: {rollouts: {prod: {phase: Halted}}, newNodes: {default: 0}, held: {default: 4}}
    images: {ami-bad: {}}
    resume: [prod]
  - {at: 48m, expect: {rolled: true, nodes: {default: {ami-bad: 4}}}}
