version: 1
about: >-
  A defect can come from a class's spec, a pool's template, a subnet or a security group. Only nodes that were
  launched with that have it.
starter: true
config: {mode: "off"}
stock: {}
steps:
  - classes: {a: {}, b: {}, c: {}, d: {}}
    defects:
      boot: {when: {class: {userData: broken}}, defect: podsCrashLoop}
      label: {when: {template: {metadata: {labels: {tier: new}}}}, defect: podsCrashLoop}
      route: {when: {subnet: subnet-c}, defect: podsUnready}
      rules: {when: {securityGroup: sg-other}, defect: podsUnready}
    workloads: {a: {pool: a, replicas: 1}, b: {pool: b, replicas: 1}, c: {pool: c, replicas: 1}, d: {pool: d, replicas: 1}}
  - at: 1m
    expect: {pods: {a: {Ready: 1}, b: {Ready: 1}, c: {Ready: 1}, d: {Ready: 1}}}
    classes:
      a: {userData: broken}
      c: {subnetSelectorTerms: [{id: subnet-c}]}
      d: {securityGroupSelectorTerms: [{id: sg-other}]}
    pools: {b: {template: {metadata: {labels: {tier: new}}}}}
  - at: 4m
    expect: {pods: {a: {CrashLoopBackOff: 1}, b: {CrashLoopBackOff: 1}, c: {NotReady: 1}, d: {NotReady: 1}}}
    classes: {a: {userData: fixed}}
  - {at: 6m, expect: {pods: {a: {Ready: 1}}}}
