version: 1
about: >-
  The ledger cannot be parsed while a young image waits, and the process restarts meanwhile. Our own resolver does not
  try to publish the image. A class in no NodeRollout gets it, and an edit of the selectors still wins.
starter: true
config: {mode: manage, rollout: {mode: manage}}
stock: {jobsRemoved: true}
steps:
  - cloud: {images: [{id: ami-a, name: node-a, architecture: x86_64, created: "2026-01-01T00:00:00Z", tags: {channel: stable}}]}
    classes:
      default: {amiSelectorTerms: [{tags: {channel: stable}}]}
      other: {amiSelectorTerms: [{tags: {channel: stable}}]}
    workloads: {web: {replicas: 3}}
    rollouts: {prod: {pools: [default], launches: Latest, images: {classes: [default], minimumAge: 3d}}}
  - {at: 5m, ledger: {text: "{"}}
  - at: 7m
    cloud: {images: [{id: ami-b, name: node-b, architecture: x86_64, created: "2026-01-05T09:07:00Z", tags: {channel: stable}}]}
  - {at: 10m, start: {}}
  - {at: 15m, expect: {fields: {EC2NodeClass/other: {/status/amis: [ami-b]}}}, workloads: {web: {replicas: 5}}}
  - at: 25m
    expect:
      nodes: {default: {ami-a: 5}}
      calls: {patch ec2nodeclasses: 0}
      rollouts: {prod: {ready: False/LedgerUnreadable}}
    classes: {default: {amiSelectorTerms: [{id: ami-b}]}}
  - {at: 27m, expect: {fields: {EC2NodeClass/default: {/status/amis: [ami-b]}}}}
