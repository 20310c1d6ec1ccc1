version: 1
about: >-
  One application has been OOM-killed every 7 minutes for a long time, on every node. That halts nothing and costs no
  soak.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    workloads: {web: {replicas: 4, restartsEvery: 7m}}
    rollouts: {prod: {pools: [default], launches: Latest, steps: [{nodes: 1, soak: 30m}]}}
  - {at: 30m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - {at: 1h 40m, expect: {rollouts: {prod: {phase: Idle}}, nodes: {default: {ami-x86-2: 4}}, notSaid: [BadNode, SoakRestarted]}}
