version: 1
about: >-
  Two reservations leave status. The node in the one that was cancelled runs on; the node in the one that is no
  longer selected drifts.
starter: true
config: {mode: manage}
steps:
  - classes: {default: {capacityReservationSelectorTerms: [{tags: {team: ml}}]}}
    cloud:
      reservations:
        - {id: cr-0a, state: active, zone: us-west-2a, instanceType: p5.48xlarge, matchCriteria: targeted, owner: "1", tags: {team: ml}}
        - {id: cr-0b, state: active, zone: us-west-2a, instanceType: p5.48xlarge, matchCriteria: targeted, owner: "1", tags: {team: ml}}
  - {at: 1m, launch: [{name: a, reservation: cr-0a}, {name: b, reservation: cr-0b}]}
  - at: 1m 30s
    alter: {cr-0a: {state: cancelled}, i-a: {reservation: null}, cr-0b: {tags: {team: web}}}
  - at: 2m 30s
    expect:
      fields: {EC2NodeClass/default: {/status/capacityReservations: null}}
      marked: {b: CapacityReservationDrift}
      claims: [a, b]
