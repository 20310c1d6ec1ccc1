version: 1
about: >-
  A template's status has no date, so nothing shows whether an edit explains a hash that is not ours. And its
  Machines cannot drift by reservation.
starter: true
config: {mode: manage}
steps:
  - serve: [v1alpha]
    cloud:
      parameters:
        - {name: /aws/service/eks/optimized-ami/1.34/amazon-linux-2/recommended/image_id, value: ami-x86-1}
        - {name: /aws/service/eks/optimized-ami/1.34/amazon-linux-2-arm64/recommended/image_id, value: ami-arm-1}
      reservations: [{id: cr-a, state: active, zone: us-west-2a, instanceType: p5.48xlarge, matchCriteria: targeted, owner: "1", type: default}]
    apply:
      - apiVersion: karpenter.k8s.aws/v1alpha1
        kind: AWSNodeTemplate
        metadata: {name: default}
        spec: {subnetSelector: {karpenter.sh/discovery: demo}, launchTemplate: mine}
      - {apiVersion: karpenter.sh/v1alpha5, kind: Provisioner, metadata: {name: default}, spec: {providerRef: {name: default}}}
  - {at: 10s, launch: [{name: m, pool: Provisioner/default}]}
  - at: 1m
    stop: true
    alter: {i-m: {reservation: cr-a, reservationsOnly: true}}
    patch:
      AWSNodeTemplate/default: {metadata: {annotations: {karpenter.k8s.aws/nodetemplate-hash: "7", nodeward.io/hash-basis: null}}}
      Machine/m: {metadata: {annotations: {karpenter.k8s.aws/nodetemplate-hash: "7"}}}
  - {at: 2m, start: {}}
  - at: 10m
    expect: {marked: {}, said: [nothing shows that it has been edited], notSaid: [HashChanged]}
