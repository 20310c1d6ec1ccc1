version: 1
about: >-
  A scale-up fills the first step with a node that then runs no pod. That proves nothing, so a node is released, whose
  pod moves onto it and shows the image to be bad.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {}}
    images: {ami-bad: {defect: podsCrashLoop}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 6}}
    rollouts: {prod: {pools: [default], launches: Latest, steps: [{nodes: 1, soak: 3m}]}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 2m3s, workloads: {job: {replicas: 1}}}
  - {at: 2m8s, workloads: {job: null}}
  - at: 15m
    expect:
      rollouts: {prod: {phase: Halted, bad: {default-7: PodCrashLooping}}}
      nodes: {default: {ami-x86-1: 5, ami-bad: 1}}
