# The account that `starter: true` begins with. Stored scenarios rely on it: add to it, but change nothing.
spec:
  role: node-a
  amiSelectorTerms: [{alias: al2023@latest}]
  subnetSelectorTerms: [{tags: {karpenter.sh/discovery: demo}}]
  securityGroupSelectorTerms: [{tags: {karpenter.sh/discovery: demo}}]
  metadataOptions: {httpEndpoint: enabled, httpProtocolIPv6: disabled, httpPutResponseHopLimit: 1, httpTokens: required}
roles: [node-a, node-b, node-c]
cloud:
  subnets:
    - {id: subnet-a, vpc: vpc-1, zone: us-west-2a, zoneId: usw2-az1, freeAddresses: 4000, tags: {karpenter.sh/discovery: demo}}
    - {id: subnet-b, vpc: vpc-1, zone: us-west-2b, zoneId: usw2-az2, freeAddresses: 3000, tags: {karpenter.sh/discovery: demo}}
    - {id: subnet-c, vpc: vpc-1, zone: us-west-2c, zoneId: usw2-az3, freeAddresses: 2000}
  securityGroups:
    - {id: sg-nodes, name: nodes, vpc: vpc-1, tags: {karpenter.sh/discovery: demo}}
    - {id: sg-other, name: other, vpc: vpc-1}
  images:
    - {id: ami-x86-1, name: al2023-x86-v1, architecture: x86_64, owners: [amazon], created: "2025-12-01T00:00:00Z"}
    - {id: ami-arm-1, name: al2023-arm-v1, architecture: arm64, owners: [amazon], created: "2025-12-01T00:00:00Z"}
    - {id: ami-x86-2, name: al2023-x86-v2, architecture: x86_64, owners: [amazon], created: "2026-01-02T00:00:00Z"}
    - {id: ami-arm-2, name: al2023-arm-v2, architecture: arm64, owners: [amazon], created: "2026-01-02T00:00:00Z"}
  parameters:
    - {name: /aws/service/eks/optimized-ami/1.34/amazon-linux-2023/x86_64/standard/recommended/image_id, value: ami-x86-1}
    - {name: /aws/service/eks/optimized-ami/1.34/amazon-linux-2023/arm64/standard/recommended/image_id, value: ami-arm-1}
