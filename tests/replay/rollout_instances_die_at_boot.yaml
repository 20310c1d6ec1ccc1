version: 1
about: >-
  Each instance of the new spec ends itself before it registers, as with a disk key that it may not use, and
  Karpenter's interruption queue deletes the claim. Three in a row are no bad luck: the rollout halts.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {}}
    images: {ami-bad: {defect: neverRegisters}}
    workloads: {web: {replicas: 4}}
    rollouts: {prod: {pools: [default], launches: Latest}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 5m, delete: [NodeClaim/default-5]}
  - {at: 7m, delete: [NodeClaim/default-6]}
  - {at: 9m, delete: [NodeClaim/default-7]}
  - {at: 24m, expect: {rollouts: {prod: {phase: Halted}}}}
