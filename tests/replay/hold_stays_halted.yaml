version: 1
about: >-
  The class does not go back while one of its pools is not gated, nor from an image that came with an edit. Denying
  the image takes it back all the same.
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
        images: {classes: [default], minimumAge: 5m}
  - at: 1m
    pools: {other: {}}
  - at: 2m
    cloud: {images: [{id: ami-b, name: node-b, architecture: x86_64, created: "2026-01-05T09:02:00Z", tags: {channel: stable}}]}
    images: {ami-b: {defect: podsCrashLoop}}
  - at: 15m
    expect:
      fields: {EC2NodeClass/default: {/status/amis: [ami-b]}}
      rollouts: {prod: {phase: Halted, imageNotes: the pool other is not gated}}
    rollouts: {prod: {pools: [default, other]}}
  - at: 25m
    expect:
      fields: {EC2NodeClass/default: {/status/amis: [ami-a]}}
      rolled: true
    cloud: {images: [{id: ami-c, name: node-c, architecture: x86_64, created: "2026-01-05T09:25:00Z", tags: {channel: stable}}]}
    images: {ami-c: {defect: podsCrashLoop}}
  - at: 30m
    classes: {default: {tags: {team: a}}}
  - at: 40m
    expect:
      fields: {EC2NodeClass/default: {/status/amis: [ami-c]}}
      rollouts: {prod: {phase: Halted, imageNotes: together with an edit}}
      notSaid: [ImageWentBack]
    rollouts: {prod: {images: {deny: ["*-c"]}}}
  - at: 55m
    expect:
      rolled: true
      nodes: {default: {ami-a: 4}}
      said: [ImageDenied]
