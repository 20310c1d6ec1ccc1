version: 1
about: >-
  Both images change, and only the arm64 one is bad. The amd64 canary does not vouch for it.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}, {id: ami-arm-1}]}}
    images: {ami-arm-2: {defect: podsUnready}}
    workloads: {web: {replicas: 6, arch: amd64}}
    rollouts: {prod: {pools: [default], launches: Latest}}
  - {at: 1m, workloads: {api: {replicas: 2, arch: arm64}}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}, {id: ami-arm-2}]}}}
  - {at: 30m, expect: {rollouts: {prod: {phase: Halted, step: 1}}, newNodes: {default: 2}, notSaid: [StepSoaked]}}
