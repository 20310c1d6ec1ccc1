version: 1
about: >-
  Nothing is deleted without our path and our tags, nor while an object that might use it cannot be read.
starter: true
config: {mode: manage}
steps:
  - cloud:
      profiles:
        - {name: demo_1, path: /karpenter/us-west-2/demo/uid-gone/, role: node-c, tags: {kubernetes.io/cluster/demo: owned, karpenter.k8s.aws/ec2nodeclass: gone}}
        - {name: untagged, path: /karpenter/us-west-2/demo/uid-gone/, role: node-c, tags: {}}
        - {name: other-cluster, path: /karpenter/us-west-2/demo-two/uid/, role: node-c, tags: {kubernetes.io/cluster/demo: owned, karpenter.k8s.aws/ec2nodeclass: gone}}
        - {name: deeper, path: /karpenter/us-west-2/demo/uid/more/, role: node-c, tags: {kubernetes.io/cluster/demo: owned, karpenter.k8s.aws/ec2nodeclass: gone}}
        - {name: demo_5, path: /, role: node-c, tags: {kubernetes.io/cluster/demo: owned, karpenter.k8s.aws/ec2nodeclass: gone}}
        - {name: demo_6, path: /karpenter/us-west-2/demo/uid-gone/, role: node-c, tags: {kubernetes.io/cluster/demo: owned, karpenter.k8s.aws/ec2nodeclass: gone}}
    classes: {shouting: {role: null, instanceProfile: DEMO_6}}
    apply: [{apiVersion: karpenter.sh/v1, kind: NodeClaim, metadata: {name: broken}, spec: 7}]
  - at: 2h
    expect:
      said: ["Unreadable broken", "NodeClaim/broken cannot be read"]
      exist: [demo_1]
      conditions: {shouting: {Ready: "True"}}
    purge: [NodeClaim/broken]
  - at: 3h
    expect: {gone: [demo_1], exist: [untagged, other-cluster, deeper, demo_5, demo_6]}
