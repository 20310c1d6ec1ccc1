version: 1
about: >-
  One instance is faulty and never becomes Ready, which halts a good change. The operator resumes. The dead claim would
  stall Karpenter, so it is deleted, and the change goes through.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {}}
    images: {ami-next: {defect: notReady}}
    workloads: {web: {replicas: 4}}
    rollouts: {prod: {pools: [default], launches: Latest}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-next}]}}}
  - {at: 5m, images: {ami-next: {}}}
  - {at: 20m, expect: {rollouts: {prod: {phase: Halted}}}, resume: [prod]}
  - {at: 4h, expect: {rollouts: {prod: {phase: Idle}}, nodes: {default: {ami-next: 4}}}}
