version: 1
about: SSM names a new image today, which EC2 created 4 days ago. minimumAge is that of the docs.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {}}
    workloads: {web: {replicas: 8}}
    rollouts: {prod: {pools: [default], launches: Latest, images: {classes: [default], minimumAge: 72h}}}
  - at: 10m
    cloud:
      images: [{id: ami-b, name: al2023-x86-v3, architecture: x86_64, owners: [amazon], created: "2026-01-01T09:00:00Z"}]
      parameters: [{name: /aws/service/eks/optimized-ami/1.34/amazon-linux-2023/x86_64/standard/recommended/image_id, value: ami-b}]
  - {at: 3h, expect: {nodes: {default: {ami-x86-1: 8}}, said: [ImageWaiting]}}
