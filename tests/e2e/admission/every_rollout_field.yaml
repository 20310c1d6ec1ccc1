apiVersion: nodeward.io/v1alpha1
kind: NodeRollout
metadata: {name: production}
spec:
  pools: [batch, web]
  launches: Latest
  approval: {above: 20}
  steps:
    - {nodes: 2, soak: 15m}
    - {nodes: 25%, soak: 30m}
    - {nodes: 50, soak: 1h}
    - {nodes: 60%, soak: 1h30m}
  halt: {initializeWithin: 10m, badNodes: 2}
  progressDeadline: 3h
  ignore:
    fields: [spec.tags, spec.template.metadata.labels.team]
    securityGroups: [scanner-*, sg-0123456789abcdef0]
  images:
    classes: [default, gpu]
    minimumAge: 3d
    deny: [ami-0123456789abcdef0, "*-v20261201"]
  edits: {denyAbove: 100}
