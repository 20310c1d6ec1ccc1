version: 1
about: >-
  A node that is well at first and fails during its soak halts the rollout.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {}}
    images: {ami-bad: {defect: notReady, after: 100s}, ami-worse: {defect: podsUnready, after: 100s}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 4}}
    rollouts: {prod: {pools: [default], launches: Latest, steps: [{nodes: 1, soak: 2m}, {nodes: "25%", soak: 3m}], halt: {initializeWithin: 2m}}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - at: 10m
    expect: {rollouts: {prod: {phase: Halted, bad: {default-5: NotReady}}}, newNodes: {default: 1}}
    classes: {default: {amiSelectorTerms: [{id: ami-worse}]}}
  - {at: 18m, expect: {rollouts: {prod: {phase: Halted, bad: {default-6: PodNotReady}}}, newNodes: {default: 1}}}
