version: 1
about: >-
  An observing manager reports the image that would wait, and holds nothing.
starter: true
config: {mode: "off", rollout: {mode: observe}}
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
  - at: 1m
    pools: {default: {disruption: {budgets: [{nodes: "0"}]}}}
  - at: 2m
    cloud: {images: [{id: ami-b, name: node-b, architecture: x86_64, created: "2026-01-05T09:02:00Z", tags: {channel: stable}}]}
  - at: 5m
    expect:
      fields: {EC2NodeClass/default: {/status/amis: [ami-b]}}
      rollouts: {prod: {ready: False/Observing, waiting: {ami-b: 4}}}
      said: [nothing holds it back]
      traces: 0
      writes: 0
  - at: 35m
    expect:
      rollouts: {prod: {waiting: {}}}
      notSaid: [ImageOfAge]
