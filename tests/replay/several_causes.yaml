version: 1
about: >-
  The condition gets the first reason and the Event all of them. A NodePool's reason is never replaced or
  cleared.
starter: true
config: {mode: manage}
steps:
  - classes: {default: {}}
  - {at: 1m, launch: [{name: a}, {name: b}]}
  - at: 2m
    patch:
      NodeClaim/b:
        status: {conditions: [{type: Launched, status: "True"}, {type: Drifted, status: "True", reason: NodePoolDrifted}]}
    classes:
      default: {securityGroupSelectorTerms: [{id: sg-other}], subnetSelectorTerms: [{id: subnet-c}]}
  - at: 3m
    expect:
      marked: {a: SecurityGroupDrift, b: NodePoolDrifted}
      said: ["a: security groups: extra sg-nodes (nodes), missing sg-other; subnet subnet-a -> subnet-c"]
    classes: {default: {securityGroupSelectorTerms: [{id: sg-nodes}]}}
  - at: 4m
    expect: {marked: {a: SubnetDrift, b: NodePoolDrifted}}
    faults: [{action: ec2:DescribeInstances, error: throttled}]
    classes: {default: {subnetSelectorTerms: [{id: subnet-a}]}}
  - at: 15m
    say: While the instance cannot be read, nothing proves the node current.
    expect: {marked: {a: SubnetDrift, b: NodePoolDrifted}}
    heal: true
  - at: 21m
    expect: {marked: {b: NodePoolDrifted}}
