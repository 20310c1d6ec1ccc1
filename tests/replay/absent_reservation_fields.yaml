version: 1
about: >-
  One reservation does not say whether it is interruptible, and another has no zone.
starter: true
config: {mode: manage}
steps:
  - classes: {default: {capacityReservationSelectorTerms: [{id: cr-0a}, {id: cr-0b}, {id: cr-unknown}]}}
    cloud:
      reservations:
        - {id: cr-0a, state: active, zone: us-west-2a, instanceType: p5.48xlarge, matchCriteria: targeted, owner: "1", totalInstances: 1}
        - {id: cr-0b, state: active, instanceType: p5.48xlarge, matchCriteria: targeted, owner: "1", totalInstances: 1}
  - at: 1m
    expect:
      conditions: {default: {Ready: "True"}}
      fields:
        EC2NodeClass/default:
          /status/capacityReservations: [cr-0a]
          /status/capacityReservations/0/interruptible: false
          /status/capacityReservations/0/reservationType: default
      said: ["cr-0b is skipped: it has no availability zone"]
