version: 1
about: >-
  Observing, we say what we would do and do none of it.
starter: true
config: {mode: manage}
steps:
  - classes: {default: {capacityReservationSelectorTerms: [{id: cr-a}]}}
    cloud:
      reservations: [{id: cr-a, state: active, zone: us-west-2a, instanceType: p5.48xlarge, matchCriteria: targeted, owner: "1", type: capacity-block, end: "2026-01-05T12:00:00Z"}]
      profiles: [{name: demo_1, path: /karpenter/us-west-2/demo/uid-gone/, role: node-c, tags: {kubernetes.io/cluster/demo: owned, karpenter.k8s.aws/ec2nodeclass: gone}}]
  - {at: 1m, launch: [{name: a, reservation: cr-a}]}
  - at: 2m
    expect: {conditions: {default: {Ready: "True"}}}
    start: {config: {mode: observe}}
    classes: {unresolved: {}}
    alter:
      i-a: {groups: [{id: sg-other}]}
      /aws/service/eks/optimized-ami/1.34/amazon-linux-2023/x86_64/standard/recommended/image_id: {value: ami-x86-2}
  - at: 4h
    expect:
      writes: 0
      verdicts: {drifted: 1, disagreements: 1}
      said: [we would publish images, SecurityGroupDrift a, would be deleted if we managed, we would delete its claims]
      notSaid: [AMIDrift]
