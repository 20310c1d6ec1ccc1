version: 1
about: >-
  An application breaks on old and new nodes alike while a good release soaks. A halt is fair, but it fails on the old
  image too, so the release is not given up as bad.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - cloud: {images: [{id: ami-a, name: node-a, architecture: x86_64, created: "2026-01-01T00:00:00Z", tags: {channel: stable}}]}
    classes: {default: {amiSelectorTerms: [{tags: {channel: stable}}]}}
    workloads: {web: {replicas: 8}}
    rollouts: {prod: {pools: [default], launches: Latest, images: {classes: [default], minimumAge: 5m}}}
  - {at: 2m, cloud: {images: [{id: ami-b, name: node-b, architecture: x86_64, created: "2026-01-05T09:02:00Z", tags: {channel: stable}}]}}
  - {at: 35m, workloads: {web: {replicas: 8, crashLoops: true}}}
  - {at: 45m, workloads: {web: {replicas: 8}}}
  - {at: 3h, expect: {rollouts: {prod: {keptOut: []}}, fields: {EC2NodeClass/default: {/status/amis: [ami-b]}}}}
