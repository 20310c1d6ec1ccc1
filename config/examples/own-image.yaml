# Your pipeline publishes each image's id in an SSM parameter, which nodeward's IAM policy must let it read.
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata:
  name: hardened
spec:
  role: KarpenterNodeRole-demo
  subnetSelectorTerms:
    - tags: {karpenter.sh/discovery: demo}
  securityGroupSelectorTerms:
    - tags: {karpenter.sh/discovery: demo}
  amiFamily: AL2023
  amiSelectorTerms:
    - ssmParameter: /images/hardened/current
  blockDeviceMappings:
    - deviceName: /dev/xvda
      ebs: {volumeSize: 100Gi, volumeType: gp3, encrypted: true}
