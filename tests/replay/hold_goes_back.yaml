version: 1
about: >-
  Each bad release reaches one node and halts. The class goes back with no command, scale-ups work, and the bad node
  is replaced. The next release is tried as usual.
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
  - at: 2m
    cloud: {images: [{id: ami-b, name: node-b, architecture: x86_64, created: "2026-01-05T09:02:00Z", tags: {channel: stable}}]}
    images: {ami-b: {defect: podsCrashLoop}}
  - at: 20m
    expect:
      fields: {EC2NodeClass/default: {/status/amis: [ami-a]}}
      rolled: true
      nodes: {default: {ami-a: 4}}
      newNodes: {default: 2}
      rollouts: {prod: {keptOut: [ami-b], waiting: {}}}
      said: [Halted, ImageWentBack]
    cloud: {images: [{id: ami-c, name: node-c, architecture: x86_64, created: "2026-01-05T09:20:00Z", tags: {channel: stable}}]}
    images: {ami-c: {defect: neverRegisters}}
  - at: 35m
    expect:
      fields: {EC2NodeClass/default: {/status/amis: [ami-a]}}
      rolled: true
      nodes: {default: {ami-a: 4}}
      rollouts: {prod: {keptOut: [ami-c, ami-b]}}
      said: [Halted, ImageWentBack, BadClaimDeleted]
    workloads: {web: {replicas: 5}}
    start: {}
  - at: 40m
    expect:
      nodes: {default: {ami-a: 5}}
    cloud: {images: [{id: ami-d, name: node-d, architecture: x86_64, created: "2026-01-05T09:40:00Z", tags: {channel: stable}}]}
  - at: 60m
    expect:
      rolled: true
      nodes: {default: {ami-d: 5}}
      rollouts: {prod: {keptOut: []}}
