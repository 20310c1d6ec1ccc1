version: 1
about: >-
  Karpenter deletes a drifted node before it launches the replacement. A bad image costs one node, and a good one rolls
  to the end.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {terminatesFirst: true}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    images: {ami-bad: {defect: podsCrashLoop}, ami-fixed: {}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 5}}
    rollouts: {prod: {pools: [default], launches: Latest, steps: [{nodes: 1, soak: 2m}]}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - at: 20m
    expect: {rollouts: {prod: {phase: Halted}}, reached: 1, nodes: {default: {ami-x86-1: 4, ami-bad: 1}}}
    classes: {default: {amiSelectorTerms: [{id: ami-fixed}]}}
  - {at: 50m, expect: {rollouts: {prod: {phase: Idle}}, nodes: {default: {ami-fixed: 5}}, reached: 1}}
