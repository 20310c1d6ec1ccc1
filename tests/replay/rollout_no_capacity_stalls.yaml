version: 1
about: >-
  EC2 has no capacity for the canary. The status says so, and the rollout is stalled until there is some.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    workloads: {web: {replicas: 4}}
    rollouts: {prod: {pools: [default], launches: Latest, steps: [{nodes: 1, soak: 5m}], progressDeadline: 20m}}
  - {at: 2m, capacity: false, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - {at: 25m, expect: {rollouts: {prod: {stalled: Capacity}}, said: [Stalled]}, capacity: true}
  - {at: 50m, expect: {rollouts: {prod: {phase: Idle, stalled: ""}}}}
