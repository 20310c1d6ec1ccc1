version: 1
about: >-
  A block ended while we were down. Its claims still go, and one that cannot be deleted holds up no other.
starter: true
config: {mode: manage}
steps:
  - classes: {default: {capacityReservationSelectorTerms: [{id: cr-a}]}}
    cloud: {reservations: [{id: cr-a, state: active, zone: us-west-2a, instanceType: p5.48xlarge, matchCriteria: targeted, owner: "1", type: capacity-block, end: "2026-01-05T12:00:00Z"}]}
  - {at: 1m, launch: [{name: n, count: 3, reservation: cr-a}], stop: true}
  - at: 4h
    alter: {cr-a: {state: expired}}
    faults: [{action: delete nodeclaims, about: n-1, error: unavailable, for: 5m}]
    start: {}
  - at: 4h 1s
    expect: {claims: [n-1]}
  - at: 4h 6m
    expect: {claims: []}
