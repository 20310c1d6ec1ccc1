version: 1
about: >-
  A release has halted and is kept out. Somebody's edit leaves the ledger unreadable for ten minutes. The status says
  that all stays held, so the image stays out of the class, and scale-ups work.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - cloud: {images: [{id: ami-a, name: node-a, architecture: x86_64, created: "2026-01-01T00:00:00Z", tags: {channel: stable}}]}
    classes: {default: {amiSelectorTerms: [{tags: {channel: stable}}]}}
    workloads: {web: {replicas: 3}}
    rollouts: {prod: {pools: [default], launches: Latest, images: {classes: [default], minimumAge: 5m}}}
  - at: 2m
    cloud: {images: [{id: ami-b, name: node-b, architecture: x86_64, created: "2026-01-05T09:02:00Z", tags: {channel: stable}}]}
    images: {ami-b: {defect: podsCrashLoop}}
  - {at: 40m, expect: {rollouts: {prod: {keptOut: [ami-b]}}}}
  - {ledger: {text: "{"}}
  - {at: 45m, workloads: {web: {replicas: 5}}}
  - {at: 50m, expect: {nodes: {default: {ami-a: 5}}}}
