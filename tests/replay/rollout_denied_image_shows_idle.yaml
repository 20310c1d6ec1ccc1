version: 1
about: >-
  The image in use is denied. From the pass that sees this until the nodes are replaced, the phase is not Idle, since
  that is what lets rollout wait return 0.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - cloud:
      images:
        - {id: ami-a, name: node-a, architecture: x86_64, created: "2025-12-01T00:00:00Z", tags: {channel: stable}}
        - {id: ami-b, name: node-b, architecture: x86_64, created: "2026-01-01T00:00:00Z", tags: {channel: stable}}
    classes: {default: {amiSelectorTerms: [{tags: {channel: stable}}]}}
    workloads: {web: {replicas: 3}}
    rollouts: {prod: {pools: [default], launches: Latest, images: {classes: [default]}}}
  - {at: 5m, rollouts: {prod: {images: {deny: [ami-b]}}}}
  - {at: 5m 9s, expect: {said: [ImageDenied], rollouts: {prod: {phase: Progressing}}}}
