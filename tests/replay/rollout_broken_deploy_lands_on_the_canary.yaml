version: 1
about: >-
  A broken revision of an application is deployed during a good change, and its first pod lands on the canary. That
  halts nothing, and the rollout ends once the deploy is reverted.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    workloads: {web: {replicas: 6}}
    rollouts: {prod: {pools: [default], launches: Latest, steps: [{nodes: 1, soak: 5m}]}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - {at: 5m, workloads: {web: {replicas: 6, version: 1, crashLoops: true, recreate: true}}}
  - {at: 20m, expect: {rollouts: {prod: {step: 1, waitingReason: NodeUnhealthy}}}, workloads: {web: {replicas: 6, version: 2, recreate: true}}}
  - {at: 50m, expect: {rollouts: {prod: {phase: Idle}}, nodes: {default: {ami-x86-2: 6}}, notSaid: [BadNode]}}
