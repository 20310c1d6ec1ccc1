version: 1
about: >-
  A new application crash-loops on the first new node of the second pool. Other workloads run well on that image in
  the first pool, so it halts nothing and the image stays.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - cloud: {images: [{id: ami-a, name: node-a, architecture: x86_64, created: "2026-01-01T00:00:00Z", tags: {channel: stable}}]}
    classes: {default: {amiSelectorTerms: [{tags: {channel: stable}}]}}
    pools: {batch: {}}
    workloads: {web: {replicas: 10}, b: {pool: batch, replicas: 2}}
    rollouts: {prod: {pools: [default, batch], launches: Latest, images: {classes: [default], minimumAge: 5m}}}
  - {at: 2m, cloud: {images: [{id: ami-b, name: node-b, architecture: x86_64, created: "2026-01-05T09:02:00Z", tags: {channel: stable}}]}}
  - {at: 80m, workloads: {preview: {pool: batch, replicas: 1, crashLoops: true}}}
  - {at: 2h 30m, expect: {notSaid: [Halted, ImageWentBack], nodes: {default: {ami-b: 10}}}}
