version: 1
about: >-
  Without the right to list profiles the collector says so, and the resolver gets by on single reads.
starter: true
config: {mode: manage}
steps:
  - classes: {default: {}}
    cloud: {profiles: [{name: demo_1, path: /karpenter/us-west-2/demo/uid-gone/, role: node-c, tags: {kubernetes.io/cluster/demo: owned, karpenter.k8s.aws/ec2nodeclass: gone}}]}
    faults: [{action: iam:ListInstanceProfiles, error: denied}]
  - at: 2h
    expect:
      said: ["cannot collect instance profiles: not allowed to call iam:ListInstanceProfiles"]
      exist: [demo_1]
      conditions: {default: {Ready: "True"}}
    heal: true
  - at: 2h 31m
    expect: {gone: [demo_1]}
