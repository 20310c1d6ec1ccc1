version: 1
about: >-
  Every replacement lands in another pool of the NodeRollout. They fill the steps of the pool that they came from, and
  the rollout ends.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    pools: {spot: {weight: 50}}
    noCapacity: [spot]
    workloads: {web: {pools: [spot, default], replicas: 5}}
    rollouts: {prod: {pools: [default, spot], launches: Latest, steps: [{nodes: 1, soak: 5m}]}}
  - {at: 5m, noCapacity: []}
  - {at: 10m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - {at: 15m, expect: {rollouts: {prod: {step: 1, soaking: true}}, nodes: {default: {ami-x86-1: 4}, spot: {ami-x86-2: 1}}}}
  - {at: 35m, expect: {rollouts: {prod: {phase: Idle, progress: 5/5}}, nodes: {spot: {ami-x86-2: 5}}}}
