version: 1
about: >-
  The hold fails open. An image that slips in during an outage is taken out again before any node is released for it,
  and the node that a scale-up got meanwhile is replaced. One that came of age meanwhile stays.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
referee: {}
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
        images: {classes: [default], minimumAge: 30m}
  - at: 2m
    stop: true
    cloud: {images: [{id: ami-b, name: node-b, architecture: x86_64, created: "2026-01-05T09:02:00Z", tags: {channel: stable}}]}
  - at: 5m
    expect:
      fields: {EC2NodeClass/default: {/status/amis: [ami-b]}}
    workloads: {web: {replicas: 5}}
  - at: 8m
    expect:
      nodes: {default: {ami-a: 4, ami-b: 1}}
    start: {}
  - at: 8m 15s
    expect:
      fields: {EC2NodeClass/default: {/status/amis: [ami-a]}}
      said: [ImageTakenOut]
      released: []
  - at: 20m
    expect:
      rolled: true
      nodes: {default: {ami-a: 5}}
      newNodes: {default: 1}
    stop: true
  - at: 40m
    start: {}
  - at: 55m
    expect:
      rolled: true
      nodes: {default: {ami-b: 5}}
      calls: {"patch ec2nodeclasses": 0}
