version: 1
about: >-
  A cluster in the middle of its migration has a template and a v1beta1 class of the same name. Then the old
  CRDs go.
starter: true
config: {mode: manage}
steps:
  - serve: [v1alpha, v1beta1]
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
      - apiVersion: karpenter.k8s.aws/v1beta1
        kind: EC2NodeClass
        metadata: {name: default}
        spec: {amiFamily: AL2, role: node-a, subnetSelectorTerms: [{id: subnet-a}], securityGroupSelectorTerms: [{name: nodes}]}
      - {apiVersion: karpenter.sh/v1beta1, kind: NodePool, metadata: {name: default}, spec: {template: {spec: {nodeClassRef: {name: default}}}}}
  - {at: 10s, launch: [{name: machine, pool: Provisioner/default}, {name: claim}]}
  - at: 2m
    expect:
      verdicts: {current: 2}
      fields:
        EC2NodeClass/default:
          /status/instanceProfile: demo_4067990795380418201
          /metadata/annotations/karpenter.k8s.aws~1ec2nodeclass-hash-version: v2
    patch: {AWSNodeTemplate/default: {spec: {detailedMonitoring: true}}}
  - at: 3m
    expect: {marked: {machine: NodeTemplateDrift}}
    alter: {/aws/service/eks/optimized-ami/1.34/amazon-linux-2/recommended/image_id: {value: ami-x86-2}}
  - at: 5m
    expect: {marked: {machine: NodeTemplateDrift, claim: AMIDrift}}
    serve: [v1beta1]
  - at: 3h
    expect: {verdicts: {drifted: 1}, writes: 0, exist: [demo_4067990795380418201]}
