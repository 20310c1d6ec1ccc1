version: 1
about: >-
  A selector of a template stops matching. That list goes, the others are still written, and no Machine is
  blamed.
starter: true
config: {mode: manage}
steps:
  - serve: [v1alpha]
    cloud:
      parameters:
        - {name: /aws/service/eks/optimized-ami/1.34/amazon-linux-2/recommended/image_id, value: ami-x86-1}
        - {name: /aws/service/eks/optimized-ami/1.34/amazon-linux-2-arm64/recommended/image_id, value: ami-arm-1}
    apply:
      - apiVersion: karpenter.k8s.aws/v1alpha1
        kind: AWSNodeTemplate
        metadata: {name: default}
        spec: {subnetSelector: {karpenter.sh/discovery: demo}, securityGroupSelector: {aws-ids: sg-nodes}}
      - {apiVersion: karpenter.sh/v1alpha5, kind: Provisioner, metadata: {name: default}, spec: {providerRef: {name: default}}}
  - {at: 10s, launch: [{name: m, pool: Provisioner/default}]}
  - at: 1m 30s
    remove: [sg-nodes]
    alter: {subnet-c: {tags: {karpenter.sh/discovery: demo}, freeAddresses: 9000}}
  - at: 10m
    expect:
      fields:
        AWSNodeTemplate/default:
          /status/securityGroups: null
          /status/subnets: [subnet-c, subnet-a, subnet-b]
          /status/subnets/0: {id: subnet-c, zone: us-west-2c}
          /status/conditions: null
      said: [SecurityGroupsNotFound]
      marked: {}
      verdicts: {unknown: 1}
