version: 1
about: >-
  `instanceProfile` holds an ARN.
starter: true
config: {mode: manage}
steps:
  - classes: {default: {role: null, instanceProfile: "arn:aws:iam::111122223333:instance-profile/static-a"}}
  - at: 1m
    expect:
      conditions: {default: {InstanceProfileReady: False/InvalidInstanceProfileName}}
      said: ['a name is wanted, not an ARN or a path: write "static-a"']
