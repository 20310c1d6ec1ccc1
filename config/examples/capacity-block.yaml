# GPU nodes on a pinned image, in capacity blocks. The reaper deletes their claims before each block ends.
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata:
  name: training
spec:
  role: KarpenterNodeRole-demo
  subnetSelectorTerms:
    - tags: {karpenter.sh/discovery: demo}
  securityGroupSelectorTerms:
    - tags: {karpenter.sh/discovery: demo}
  amiSelectorTerms:
    - alias: bottlerocket@v1.50.0
  capacityReservationSelectorTerms:
    - tags: {team: training}
