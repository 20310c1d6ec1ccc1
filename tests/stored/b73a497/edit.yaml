apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata:
  name: soaking
spec:
  amiFamily: AL2023
  amiSelectorTerms:
  - id: ami-00000000000000016
  metadataOptions:
    httpEndpoint: enabled
    httpProtocolIPv6: disabled
    httpPutResponseHopLimit: 1
    httpTokens: required
  role: KarpenterNodeRole-demo
  securityGroupSelectorTerms:
  - tags:
      karpenter.sh/discovery: demo
  subnetSelectorTerms:
  - tags:
      karpenter.sh/discovery: demo
  tags:
    team: web
