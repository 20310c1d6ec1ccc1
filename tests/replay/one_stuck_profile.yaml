version: 1
about: >-
  Deleting the first of three orphans always fails. Even with one deletion a sweep, the other two go.
starter: true
config: {mode: manage, collector: {max_deletes: 1}}
steps:
  - cloud:
      profiles:
        - {name: demo_1, path: /karpenter/us-west-2/demo/uid-gone/, role: node-c, tags: {kubernetes.io/cluster/demo: owned, karpenter.k8s.aws/ec2nodeclass: gone}}
        - {name: demo_2, path: /karpenter/us-west-2/demo/uid-gone/, role: node-c, tags: {kubernetes.io/cluster/demo: owned, karpenter.k8s.aws/ec2nodeclass: gone}}
        - {name: demo_3, path: /karpenter/us-west-2/demo/uid-gone/, role: node-c, tags: {kubernetes.io/cluster/demo: owned, karpenter.k8s.aws/ec2nodeclass: gone}}
    faults: [{action: iam:DeleteInstanceProfile, about: demo_1, error: conflict}]
  - at: 59m
    expect: {writes: 0}
  - at: 2h 1m
    expect: {exist: [demo_1], gone: [demo_2, demo_3]}
