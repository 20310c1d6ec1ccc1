version: 1
about: >-
  Instances that die at launch are launched again without end. A launch that EC2 refuses keeps its claim for 5
  minutes, and meanwhile Karpenter adds no node in any pool.
starter: true
config: {mode: "off"}
stock: {}
steps:
  - classes: {a: {userData: bad key}, b: {}}
    defects: {key: {when: {class: {userData: bad key}}, defect: diesAtLaunch, after: 1m}}
    workloads: {a: {pool: a, replicas: 1}}
  - at: 2m 30s
    expect: {claims: [a-3], pods: {a: {Pending: 1}}}
    defects: {key: {when: {class: {userData: bad key}}, defect: launchFails, reason: Unauthorized}}
  - {at: 4m, workloads: {b: {pool: b, replicas: 1}}}
  - at: 7m
    expect: {claims: [a-4], fields: {NodeClaim/a-4: {/status/conditions/0/reason: Unauthorized}}}
    defects: {key: null}
  - {at: 9m, expect: {claims: [a-4, b-1], pods: {a: {Ready: 1}, b: {Ready: 1}}}}
