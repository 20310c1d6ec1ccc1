version: 1
about: >-
  With its own launch template, a Machine drifts by subnet and by hash but never by image or group.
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
        spec: {subnetSelector: {karpenter.sh/discovery: demo}, launchTemplate: mine}
      - {apiVersion: karpenter.sh/v1alpha5, kind: Provisioner, metadata: {name: default}, spec: {providerRef: {name: default}}}
  - {at: 10s, launch: [{name: m, pool: Provisioner/default}]}
  - at: 1m
    alter: {i-m: {image: ami-x86-2, groups: [{id: sg-other}]}}
  - at: 10m
    expect: {marked: {}, verdicts: {current: 1}, fields: {AWSNodeTemplate/default: {/status/amis: [ami-arm-1, ami-x86-1]}}}
    patch: {AWSNodeTemplate/default: {spec: {subnetSelector: {aws::ids: "subnet-b, subnet-c"}}}}
  - at: 11m
    expect: {marked: {m: SubnetDrift}, fields: {Machine/m: {/status/conditions/2/type: MachineDrifted, /status/conditions/2/severity: Warning}}}
    patch: {AWSNodeTemplate/default: {spec: {tags: {Name: new}}}}
  - at: 12m
    expect: {marked: {m: NodeTemplateDrift}}
