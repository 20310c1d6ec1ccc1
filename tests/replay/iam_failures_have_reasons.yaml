version: 1
about: >-
  A quota, a missing role and an illegal role name each have a reason of their own. A half-made profile is kept
  from the collector, and finished when its role appears.
starter: true
config: {mode: manage}
steps:
  - classes: {no-role: {role: later}, bad-name: {role: "two words"}}
  - at: 1m
    classes: {quota: {}}
    faults: [{action: iam:CreateInstanceProfile, error: quota, for: 10m}]
  - at: 5m
    expect:
      conditions:
        quota: {InstanceProfileReady: False/QuotaExceeded}
        no-role: {InstanceProfileReady: False/RoleNotFound, ValidationSucceeded: False/DependenciesNotReady}
        bad-name: {InstanceProfileReady: False/InvalidRoleName}
  - {at: 2h, roles: [later]}
  - at: 2h 2m
    expect:
      conditions: {quota: {Ready: "True"}, no-role: {Ready: "True"}}
      profiles: {node-a: 1, later: 1}
      calls: {iam:DeleteInstanceProfile: 0}
