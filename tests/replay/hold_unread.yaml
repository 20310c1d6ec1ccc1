version: 1
about: >-
  While AWS cannot be read, no image comes of age and none counts as deregistered. A deregistered image is let go of
  even while the ledger cannot be saved.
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
        images: {classes: [default], minimumAge: 10m}
  - at: 2m
    cloud: {images: [{id: ami-b, name: node-b, architecture: x86_64, created: "2026-01-05T09:02:00Z", tags: {channel: stable}}]}
  - at: 5m
    faults: [{action: "ec2:DescribeImages", error: throttled}]
  - at: 20m
    expect:
      fields: {EC2NodeClass/default: {/status/amis: [ami-a]}}
      rollouts: {prod: {ready: "True", imageNotes: AWS cannot be read}}
      notSaid: [ImageOfAge, ImageLetGo]
    heal: true
    faults: [{action: "ec2:DescribeImages", error: denied}]
  - at: 25m
    expect:
      fields: {EC2NodeClass/default: {/status/amis: [ami-a]}}
      rollouts: {prod: {ready: False/ImagesUnreadable}}
      notSaid: [ImageOfAge, ImageLetGo]
    heal: true
  - at: 40m
    expect:
      rolled: true
      nodes: {default: {ami-b: 4}}
    cloud: {images: [{id: ami-c, name: node-c, architecture: x86_64, created: "2026-01-05T09:40:00Z", tags: {channel: stable}}]}
  - at: 43m
    remove: [ami-b]
    faults: [{action: update configmaps, error: denied}]
  - at: 46m
    expect:
      fields: {EC2NodeClass/default: {/status/amis: [ami-c]}}
      rollouts: {prod: {ready: False/LedgerNotSaved}}
    heal: true
  - at: 60m
    expect:
      rolled: true
      nodes: {default: {ami-c: 4}}
