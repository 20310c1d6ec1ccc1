version: 1
about: >-
  While Karpenter is down, a kubelet still registers its Node, but no claim is updated, marked, drained or made.
  Karpenter catches up afterwards.
starter: true
config: {mode: "off"}
stock: {}
steps:
  - classes: {default: {}}
    workloads: {web: {replicas: 1}}
  - {at: 10s, karpenterDown: true}
  - {at: 1m, workloads: {web: {replicas: 2}}, interrupt: {default: oldest}}
  - at: 20m
    expect:
      claims: [default-1]
      shows: {Node/node-default-1: {/status/conditions/0/status: "True"}}
      fields: {NodeClaim/default-1: {/status/conditions/1/reason: NodeNotFound}}
      pods: {web: {Pending: 2}}
    karpenterDown: false
  - {at: 22m, expect: {claims: [default-2, default-3], pods: {web: {Ready: 2}}}}
