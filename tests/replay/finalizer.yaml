version: 1
about: >-
  The finalizer waits for claims, deletes its own launch templates and no others, and leaves a profile that
  another class has taken up.
starter: true
config: {mode: manage}
steps:
  - classes: {default: {}}
    cloud:
      launchTemplates:
        - {id: lt-ours, tags: {"eks:eks-cluster-name": demo, karpenter.k8s.aws/ec2nodeclass: default}}
        - {id: lt-other-cluster, tags: {"eks:eks-cluster-name": prod, karpenter.k8s.aws/ec2nodeclass: default}}
  - {at: 1m, classes: {default: {role: node-b}}}
  - {at: 2m, launch: [{name: a}], classes: {heir: {role: null, instanceProfile: demo_17094978062353646959}}}
  - {at: 3m, delete: [EC2NodeClass/default]}
  - at: 30m
    expect: {exist: [EC2NodeClass/default, lt-ours], said: [WaitingOnNodeClaimTermination], profiles: {node-a: 1, node-b: 1}}
    delete: [NodeClaim/a]
  - at: 31m 1s
    expect: {gone: [EC2NodeClass/default, lt-ours], exist: [lt-other-cluster], profiles: {node-a: 1}}
