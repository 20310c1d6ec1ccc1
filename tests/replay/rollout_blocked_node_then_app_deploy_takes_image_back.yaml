version: 1
about: >-
  A good release has run on all nodes but a blocked one for hours, far longer than any soak. Somebody then deploys a
  broken application. That says nothing of the image: the class keeps it, and no node is replaced.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {podsPerNode: 2}
steps:
  - cloud: {images: [{id: ami-a, name: node-a, architecture: x86_64, created: "2026-01-01T00:00:00Z", tags: {channel: stable}}]}
    classes: {default: {amiSelectorTerms: [{tags: {channel: stable}}]}}
    workloads: {web: {replicas: 18}, notebook: {replicas: 1}}
    rollouts: {prod: {pools: [default], launches: Latest, images: {classes: [default], minimumAge: 5m}}}
  - {at: 1m, workloads: {notebook: {replicas: 1, doNotDisrupt: true}}}
  - {at: 2m, cloud: {images: [{id: ami-b, name: node-b, architecture: x86_64, created: "2026-01-05T09:02:00Z", tags: {channel: stable}}]}}
  - {at: 6h, expect: {fields: {EC2NodeClass/default: {/status/amis: [ami-b]}}}, workloads: {preview: {replicas: 1, crashLoops: true}}}
  - {at: 6h 3m, workloads: {preview: null}}
  - at: 9h
    expect: {fields: {EC2NodeClass/default: {/status/amis: [ami-b]}}, rollouts: {prod: {keptOut: []}}, newNodes: {default: 0}}
