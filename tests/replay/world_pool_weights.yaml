version: 1
about: >-
  Pods that can run in two pools get nodes from the one with the higher weight, unless EC2 has no capacity for it. A
  drifted node of the other pool is then replaced in the preferred one.
starter: true
config: {mode: "off"}
stock: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    pools: {spot: {weight: 50}, fallback: {weight: 10}}
    noCapacity: [spot]
    workloads: {web: {pools: [fallback, spot], replicas: 2}}
  - at: 2m
    expect:
      claims: [fallback-1, fallback-2]
      events: {InsufficientCapacityError: {spot-1: insufficient capacity}}
    noCapacity: []
  - {at: 4m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - {at: 8m, expect: {claims: [spot-3, spot-4], newNodes: {spot: 2, fallback: 0}, pods: {web: {Ready: 2}}}}
