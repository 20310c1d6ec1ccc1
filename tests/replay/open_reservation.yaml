version: 1
about: >-
  EC2 puts an on-demand node into an open reservation that no class selects.
starter: true
config: {mode: manage}
steps:
  - classes: {default: {}}
    cloud: {reservations: [{id: cr-open, state: active, zone: us-west-2a, instanceType: p5.48xlarge, matchCriteria: open, owner: "1", type: default}]}
  - {at: 1m, launch: [{name: a}]}
  - {at: 2m, alter: {i-a: {reservation: cr-open}}}
  - at: 20m
    expect: {marked: {}, verdicts: {current: 1}}
