version: 1
about: >-
  The end moves a day later, 45 minutes before the old end, and in a second block one second before our
  deadline.
starter: true
config: {mode: manage}
steps:
  - classes: {default: {capacityReservationSelectorTerms: [{id: cr-a}, {id: cr-b}]}}
    cloud:
      reservations:
        - {id: cr-a, state: active, zone: us-west-2a, instanceType: p5.48xlarge, matchCriteria: targeted, owner: "1", type: capacity-block, end: "2026-01-05T12:00:00Z"}
        - {id: cr-b, state: active, zone: us-west-2a, instanceType: p5.48xlarge, matchCriteria: targeted, owner: "1", type: capacity-block, end: "2026-01-05T12:00:00Z"}
  - {at: 1m, launch: [{name: a, reservation: cr-a}, {name: b, reservation: cr-b}]}
  - {at: 2h 15m, alter: {cr-a: {end: "2026-01-06T12:00:00Z"}}}
  - {at: 2h 19m 59s, alter: {cr-b: {end: "2026-01-06T12:00:00Z"}}}
  - at: 4h
    expect: {claims: [a, b], marked: {}}
