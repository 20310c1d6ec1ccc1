version: 1
about: >-
  A class has a field that only a later Karpenter knows. A bad image still reaches one node, and a good edit of that
  field is staged.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {laterField: a, amiSelectorTerms: [{id: ami-x86-1}]}}
    images: {ami-bad: {defect: podsCrashLoop}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 4}}
    rollouts: {prod: {pools: [default], steps: [{nodes: 1, soak: 3m}]}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 12m, workloads: {web: {replicas: 5}}}
  - at: 20m
    expect: {rollouts: {prod: {phase: Halted}}, reached: 1, nodes: {default: {ami-x86-1: 5}}}
    classes: {default: {laterField: b, amiSelectorTerms: [{id: ami-x86-1}]}}
  - {at: 24m, expect: {rollouts: {prod: {phase: Progressing, step: 1}}, held: {default: 4}}}
  - {at: 45m, expect: {rollouts: {prod: {phase: Idle}}, held: {default: 0}, pods: {web: {Ready: 5}}}}
