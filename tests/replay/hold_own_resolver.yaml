version: 1
about: >-
  A managing resolver of ours does not try to publish a held image, even as the process starts.
starter: true
config: {mode: manage, rollout: {mode: manage}}
stock: {jobsRemoved: true}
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
    cloud: {images: [{id: ami-b, name: node-b, architecture: x86_64, created: "2026-01-05T09:02:00Z", tags: {channel: stable}}]}
  - at: 5m
    expect:
      rollouts: {prod: {waiting: {ami-b: 4}}}
    start: {}
  - at: 30m
    expect:
      fields: {EC2NodeClass/default: {/status/amis: [ami-a]}}
      writes: 0
      calls: {"update *": 0}
  - at: 50m
    expect:
      rolled: true
      nodes: {default: {ami-b: 4}}
