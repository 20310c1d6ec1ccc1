version: 1
about: >-
  IAM denies everything. A class that never had a role goes; one that owns a profile says what blocks it.
starter: true
config: {mode: manage}
steps:
  - classes: {named: {role: null, instanceProfile: static}, owner: {}}
  - at: 1m
    faults: [{action: "iam:*", error: denied}]
    delete: [EC2NodeClass/named, EC2NodeClass/owner]
  - at: 10m
    expect:
      gone: [EC2NodeClass/named]
      exist: [EC2NodeClass/owner]
      said: ["FinalizerBlocked owner: not allowed to call iam:ListInstanceProfiles"]
    heal: true
  - at: 12m
    expect: {gone: [EC2NodeClass/owner], profiles: {}}
