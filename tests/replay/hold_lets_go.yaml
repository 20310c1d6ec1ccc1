version: 1
about: >-
  The hold lets go on an edit of the selectors, when its image is deregistered, and on a new Kubernetes version. Each
  time it holds the next release again. An edit of anything else lets nothing in.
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
        images: {classes: [default], minimumAge: 3d}
  - at: 2m
    cloud: {images: [{id: ami-b, name: node-b, architecture: x86_64, created: "2026-01-05T09:02:00Z", tags: {channel: stable}}]}
  - at: 5m
    classes: {default: {tags: {team: a}}}
  - at: 15m
    expect:
      fields: {EC2NodeClass/default: {/status/amis: [ami-a]}}
      notSaid: [ImageLetGo]
    classes: {default: {amiSelectorTerms: [{tags: {channel: stable}}, {id: ami-a}]}}
  - at: 15m 2s
    expect:
      fields: {EC2NodeClass/default: {/status/amis: [ami-b]}}
      said: [selectors or family were edited]
  - at: 17m
    cloud: {images: [{id: ami-c, name: node-c, architecture: x86_64, created: "2026-01-05T09:17:00Z", tags: {channel: stable}}]}
  - at: 25m
    expect:
      fields: {EC2NodeClass/default: {/status/amis: [ami-b]}}
    remove: [ami-b]
  - at: 27m
    expect:
      fields: {EC2NodeClass/default: {/status/amis: [ami-c]}}
      said: [has been deregistered]
    cloud: {images: [{id: ami-d, name: node-d, architecture: x86_64, created: "2026-01-05T09:27:00Z", tags: {channel: stable}}]}
  - at: 35m
    expect:
      fields: {EC2NodeClass/default: {/status/amis: [ami-c]}}
    kubernetesVersion: "1.35"
  - at: 37m
    expect:
      fields: {EC2NodeClass/default: {/status/amis: [ami-d]}}
      said: [from 1.34 to 1.35]
    cloud: {images: [{id: ami-e, name: node-e, architecture: x86_64, created: "2026-01-05T09:37:00Z", tags: {channel: stable}}]}
  - at: 50m
    expect:
      rolled: true
      nodes: {default: {ami-d: 4}}
      rollouts: {prod: {waiting: {ami-e: 4}}}
