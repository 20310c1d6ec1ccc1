version: 1
about: >-
  Karpenter is upgraded to another hash version while nodes are held, and leaves them their old hash. After a revert
  they are adopted, since history shows that they have the class's spec, although it cannot be read for a moment.
starter: true
config: {mode: observe, rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {}}
    workloads: {web: {replicas: 3}}
    rollouts: {prod: {pools: [default], launches: Latest, approval: {above: 0}}}
  - {at: 3m, classes: {default: {tags: {team: a}}}}
  - at: 6m
    expect: {held: {default: 3}}
    patch:
      EC2NodeClass/default: &upgraded {metadata: {annotations: {karpenter.k8s.aws/ec2nodeclass-hash-version: v6}}}
      NodeClaim/default-1: *upgraded
      NodeClaim/default-2: *upgraded
      NodeClaim/default-3: *upgraded
  - at: 10m
    expect: {held: {default: 3}}
    classes: {default: {tags: null}}
    faults: [{action: list controllerrevisions, error: unavailable, for: 3s}]
  - at: 11m
    expect: {held: {default: 0}, rollouts: {prod: {phase: Idle}}, claims: [default-1, default-2, default-3], said: [NodesAdopted]}
