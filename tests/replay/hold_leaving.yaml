version: 1
about: >-
  A hold outlasts a rename, and the deletion of a paused NodeRollout. It ends when the class is dropped, and on
  release-all.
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
    rename: {prod: next}
  - at: 8m
    expect:
      fields: {EC2NodeClass/default: {/status/amis: [ami-a]}}
      rollouts: {next: {ready: "True", waiting: {ami-b: 4}}}
    pause: [next]
  - at: 9m
    rollouts: {next: null}
  - at: 15m
    expect:
      fields: {EC2NodeClass/default: {/status/amis: [ami-a]}}
      orphans: [default]
    resume: [next]
  - at: 18m
    expect:
      fields: {EC2NodeClass/default: {/status/amis: [ami-b]}}
      traces: 0
    rollouts: {prod: {pools: [default], launches: Latest, images: {classes: [default], minimumAge: 3d}}}
  - at: 20m
    cloud: {images: [{id: ami-c, name: node-c, architecture: x86_64, created: "2026-01-05T09:20:00Z", tags: {channel: stable}}]}
  - at: 25m
    expect:
      fields: {EC2NodeClass/default: {/status/amis: [ami-b]}}
    rollouts: {prod: {images: null}}
  - at: 27m
    expect:
      fields: {EC2NodeClass/default: {/status/amis: [ami-c]}}
    rollouts: {prod: {images: {classes: [default], minimumAge: 3d}}}
  - at: 29m
    cloud: {images: [{id: ami-d, name: node-d, architecture: x86_64, created: "2026-01-05T09:29:00Z", tags: {channel: stable}}]}
  - at: 32m
    expect:
      fields: {EC2NodeClass/default: {/status/amis: [ami-c]}}
    releaseAll: true
  - at: 34m
    expect:
      fields: {EC2NodeClass/default: {/status/amis: [ami-d]}}
      traces: 0
