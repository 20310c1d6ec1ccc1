version: 1
about: >-
  Four times, for 16 s, EC2 does not list the image that is in use. The hold goes on, and no node is replaced.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - cloud:
      images:
        - &held {id: ami-a, name: node-a, architecture: x86_64, created: "2025-12-01T00:00:00Z", tags: {channel: stable}}
        - {id: ami-b, name: node-b, architecture: x86_64, created: "2026-01-05T00:00:00Z", tags: {channel: testing}}
    classes: {default: {amiSelectorTerms: [{tags: {channel: stable}}]}}
    workloads: {web: {replicas: 2}}
    rollouts: {prod: {pools: [default], images: {classes: [default], minimumAge: 72h}}}
  - {at: 3m, alter: {ami-b: {tags: {channel: stable}}}}
  - {at: 10m 0s, remove: [ami-a]}
  - {at: 10m 16s, cloud: {images: [*held]}}
  - {at: 12m 15s, remove: [ami-a]}
  - {at: 12m 31s, cloud: {images: [*held]}}
  - {at: 14m 30s, remove: [ami-a]}
  - {at: 14m 46s, cloud: {images: [*held]}}
  - {at: 16m 45s, remove: [ami-a]}
  - {at: 16m 61s, cloud: {images: [*held]}}
  - {at: 40m, expect: {fields: {EC2NodeClass/default: {/status/amis: [ami-a]}}, claims: [default-1, default-2]}}
