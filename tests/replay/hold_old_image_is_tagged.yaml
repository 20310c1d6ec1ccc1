version: 1
about: >-
  An image that was built days ago gets the tag that the class selects. It waits minimumAge from then, and a restart
  neither shortens the wait nor begins it again.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - cloud:
      images:
        - {id: ami-a, name: node-a, architecture: x86_64, created: "2026-01-01T00:00:00Z", tags: {channel: stable}}
        - {id: ami-b, name: node-b, architecture: x86_64, created: "2026-01-02T00:00:00Z", tags: {channel: testing}}
    classes: {default: {amiSelectorTerms: [{tags: {channel: stable}}]}}
    workloads: {web: {replicas: 2}}
    rollouts: {prod: {pools: [default], launches: Latest, images: {classes: [default], minimumAge: 30m}}}
  - {at: 10m, alter: {ami-b: {tags: {channel: stable}}}}
  - {at: 25m, start: {}}
  - at: 39m 55s
    expect:
      fields: {EC2NodeClass/default: {/status/amis: [ami-a]}}
      rollouts: {prod: {waiting: {ami-b: 2}}}
  - {at: 43m, expect: {fields: {EC2NodeClass/default: {/status/amis: [ami-b]}}, said: [ImageOfAge]}}
