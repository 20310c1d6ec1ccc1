version: 1
about: >-
  The image breaks only a workload whose nodes were all blocked, so the rollout ends. When the block lifts, the first
  replacement halts it.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    images: {ami-bad: {defect: podsCrashLoop, workload: web}}
    workloads: {x: {replicas: 1}}
    rollouts: {prod: {pools: [default], launches: Latest}}
  - {at: 1m, workloads: {web: {replicas: 12, doNotDisrupt: true}}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 2h, workloads: {web: {replicas: 12}}}
  - {at: 2h 30m, expect: {rollouts: {prod: {phase: Halted}}, nodes: {default: {ami-x86-1: 10, ami-bad: 3}}}}
