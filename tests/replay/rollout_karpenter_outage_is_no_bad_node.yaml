version: 1
about: >-
  Karpenter goes down just after it has launched the canary, and comes back long after the deadline.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    workloads: {web: {replicas: 4}}
    rollouts: {prod: {pools: [default], launches: Latest, steps: [{nodes: 1, soak: 5m}], halt: {initializeWithin: 2m}}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - {at: 2m 30s, karpenterDown: true}
  - {at: 12m, expect: {rollouts: {prod: {phase: Progressing}}}, karpenterDown: false}
  - {at: 35m, expect: {rollouts: {prod: {phase: Idle}}, nodes: {default: {ami-x86-2: 4}}, notSaid: [BadNode]}}
