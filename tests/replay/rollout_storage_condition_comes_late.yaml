version: 1
about: >-
  The canary is Ready, and has StorageReady=False from 10 minutes after it came up.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    images: {ami-bad: {defect: nodeCondition, reason: StorageReady, after: 10m}}
    workloads: {web: {replicas: 4}}
    rollouts: {prod: {pools: [default], launches: Latest}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 25m, expect: {rollouts: {prod: {phase: Halted, bad: {default-5: NodeUnhealthy}}}, newNodes: {default: 1}, notSaid: [StepSoaked]}}
