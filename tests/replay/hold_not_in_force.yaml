version: 1
about: >-
  A NodeRollout says when a class is missing, taken or not held. Without the webhook the manager does not fight
  Karpenter, and releases no node for the image that got in.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - cloud: {images: [{id: ami-a, name: node-a, architecture: x86_64, created: "2026-01-01T00:00:00Z", tags: {channel: stable}}]}
    classes: {default: {amiSelectorTerms: [{tags: {channel: stable}}]}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 4}}
    rollouts:
      prod:
        pools: [default]
        launches: Latest
        steps: [{nodes: 1, soak: 2m}]
        halt: {initializeWithin: 2m}
        images: {classes: [default], minimumAge: 3d}
  - at: 1m
    rollouts: {second: {pools: [spare], launches: Latest, images: {classes: [default]}}}
    pools: {spare: {}}
  - at: 2m
    expect:
      rollouts: {prod: {ready: "True"}, second: {ready: False/ClassTaken}}
    rollouts: {second: {images: {classes: [absent]}}}
  - at: 3m
    expect:
      rollouts: {second: {ready: False/ClassMissing}}
    gate: {fixed: true, entries: {pools: [default, spare]}}
    cloud: {images: [{id: ami-b, name: node-b, architecture: x86_64, created: "2026-01-05T09:03:00Z", tags: {channel: stable}}]}
  - at: 10m
    expect:
      fields: {EC2NodeClass/default: {/status/amis: [ami-b]}}
      rollouts: {prod: {ready: False/HoldNotInForce}}
      newNodes: {default: 0}
      calls: {"patch ec2nodeclasses": 0}
    gate: {entries: {pools: [default, spare], imageClasses: [default]}}
  - at: 12m
    expect:
      fields: {EC2NodeClass/default: {/status/amis: [ami-a]}}
      rollouts: {prod: {ready: "True", phase: Idle}}
      newNodes: {default: 0}
