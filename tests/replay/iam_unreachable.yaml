version: 1
about: >-
  IAM hangs and every class names its profile, so everything else carries on. In an isolated VPC IAM is not
  called at all.
starter: true
config: {mode: manage}
steps:
  - classes: {default: {role: null, instanceProfile: static}, spare: {role: null, instanceProfile: static}}
    faults: [{action: "iam:*", error: timeout}]
  - at: 5s
    expect: {conditions: {default: {Ready: "True"}}}
    launch: [{name: a}]
  - at: 10s
    classes: {default: {tags: {Name: new}}}
  - at: 11s
    expect: {marked: {a: NodeClassDrift}}
  - at: 10m
    expect: {restarts: {}}
    start: {config: {mode: manage, isolated_vpc: true}}
    delete: [EC2NodeClass/spare]
  - at: 2h
    expect: {gone: [EC2NodeClass/spare], calls: {"iam:*": 0}}
