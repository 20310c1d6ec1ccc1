version: 1
about: >-
  Beside its four lasting nodes, a pool always has a node for builds, which is replaced every 12 minutes. None of those
  outlasts a soak, so a lasting node is released in their place, and a good change gets through.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {}}
    workloads: {web: {replicas: 4}}
    rollouts: {prod: {pools: [default], launches: Latest}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - {at: 2m 5s, workloads: {build: {replicas: 1}}}
  - {at: 14m 2s, interrupt: {default: newest}}
  - {at: 26m 2s, interrupt: {default: newest}}
  - {at: 38m 2s, interrupt: {default: newest}}
  - {at: 50m 2s, interrupt: {default: newest}}
  - {at: 62m 2s, interrupt: {default: newest}}
  - {at: 74m 2s, interrupt: {default: newest}}
  - {at: 86m 2s, interrupt: {default: newest}}
  - {at: 98m 2s, interrupt: {default: newest}}
  - {at: 110m 2s, interrupt: {default: newest}}
  - {at: 122m 2s, interrupt: {default: newest}}
  - {at: 134m 2s, interrupt: {default: newest}}
  - {at: 146m 2s, interrupt: {default: newest}}
  - {at: 158m 2s, interrupt: {default: newest}}
  - {at: 170m 2s, interrupt: {default: newest}}
  - {at: 3h, expect: {gone: [NodeClaim/default-1], said: [StepSoaked]}}
