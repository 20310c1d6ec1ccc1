version: 1
about: >-
  A release comes of age while its pool has no node, so nothing has tried it. When the pool scales up and no node
  registers, the class goes back, as it would have with one node there.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - cloud: {images: [{id: ami-a, name: node-a, architecture: x86_64, created: "2026-01-01T00:00:00Z", tags: {channel: stable}}]}
    classes: {default: {amiSelectorTerms: [{tags: {channel: stable}}]}}
    rollouts: {prod: {pools: [default], launches: Latest, images: {classes: [default], minimumAge: 5m}}}
  - at: 2m
    cloud: {images: [{id: ami-b, name: node-b, architecture: x86_64, created: "2026-01-05T09:02:00Z", tags: {channel: stable}}]}
    images: {ami-b: {defect: neverRegisters}}
  - {at: 1h, workloads: {train: {replicas: 3}}}
  - {at: 3h, expect: {fields: {EC2NodeClass/default: {/status/amis: [ami-a]}}, rollouts: {prod: {keptOut: [ami-b]}}}}
