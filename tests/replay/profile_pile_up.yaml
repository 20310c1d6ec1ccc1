version: 1
about: >-
  IAM lets us create a profile, but not give it a role or delete it. Fifty passes and three restarts make one
  profile.
starter: true
config: {mode: manage}
steps:
  - classes: {default: {}}
    faults:
      - {action: iam:AddRoleToInstanceProfile, error: denied}
      - {action: iam:DeleteInstanceProfile, error: denied}
  - {at: 15m, start: {}}
  - {at: 30m, start: {}}
  - {at: 45m, start: {}}
  - at: 60m
    expect:
      profiles: {none: 1}
      conditions: {default: {InstanceProfileReady: False/AccessDenied, Ready: False/UnhealthyDependents}}
      said: [not allowed to call iam:AddRoleToInstanceProfile]
      calls: {iam:CreateInstanceProfile: 1}
    heal: true
  - at: 62m
    expect: {profiles: {node-a: 1}, conditions: {default: {Ready: "True"}}}
