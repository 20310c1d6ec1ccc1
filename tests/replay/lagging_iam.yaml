version: 1
about: >-
  IAM shows each write two minutes late, and the first create lands but reports failure. Still one profile.
starter: true
config: {mode: manage}
steps:
  - classes: {default: {}}
    lag: {iam: 2m}
    faults: [{action: iam:CreateInstanceProfile, error: unavailable, lands: true, for: 1s}]
  - at: 10m
    expect: {profiles: {node-a: 1}, conditions: {default: {Ready: "True"}}}
