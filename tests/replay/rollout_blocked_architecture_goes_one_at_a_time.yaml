version: 1
about: >-
  Every arm64 node is blocked until the rollout has ended, so their image is untried. When the block lifts, it reaches
  one node.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}, {id: ami-arm-1}]}}
    images: {ami-arm-2: {defect: podsCrashLoop, after: 5m}}
    pools: {default: {disruption: {budgets: [{nodes: "50%"}]}}}
    workloads: {web: {replicas: 1, arch: amd64}, api: {replicas: 12, arch: arm64, doNotDisrupt: true}}
    rollouts: {prod: {pools: [default], launches: Latest}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}, {id: ami-arm-2}]}}}
  - {at: 1h, workloads: {api: {replicas: 12, arch: arm64}}}
  - {at: 1h 30m, expect: {rollouts: {prod: {phase: Halted}}, nodes: {default: {ami-x86-2: 1, ami-arm-1: 11, ami-arm-2: 1}}}}
