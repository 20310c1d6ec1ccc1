version: 1
about: >-
  Each architecture gets a canary, and their workloads move one at a time. Only the node with the bad image is
  rolled back.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}, {id: ami-arm-1}]}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 2}, arm: {replicas: 2, arch: arm64}}
    images: {ami-arm-2: {defect: podsCrashLoop}}
    rollouts:
      prod: {pools: [default], steps: [{nodes: 1, soak: 2m}, {nodes: "50%", soak: 2m}], halt: {initializeWithin: 2m}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}, {id: ami-arm-2}]}}}
  - {at: 3m, expect: {rollouts: {prod: {canaries: 2}}}}
  - {at: 14m, expect: {rollouts: {prod: {phase: Halted}}, nodes: {default: {ami-x86-1: 1, ami-x86-2: 1, ami-arm-1: 2}}, reached: 1, pods: {web: {Ready: 2}, arm: {Ready: 2}}}}
