version: 1
about: >-
  When we may not ask what kind a block is, the ordinary lead applies and we say so. A lead for the instance
  type overrides both.
starter: true
config: {mode: manage, reaper: {lead_by_instance_type: {trn2.48xlarge: 90m}}}
steps:
  - classes: {default: {capacityReservationSelectorTerms: [{id: cr-a}, {id: cr-b}]}}
    cloud:
      capacityBlocks: [{id: cb-1, ultraserver: true}]
      reservations:
        - {id: cr-a, state: active, zone: us-west-2a, instanceType: p5.48xlarge, matchCriteria: targeted, owner: "1", type: capacity-block, end: "2026-01-05T12:00:00Z", blockId: cb-1}
        - {id: cr-b, state: active, zone: us-west-2a, instanceType: trn2.48xlarge, matchCriteria: targeted, owner: "1", type: capacity-block, end: "2026-01-05T12:00:00Z", blockId: cb-1}
    faults: [{action: ec2:DescribeCapacityBlocks, error: denied}]
  - {at: 1m, launch: [{name: a, reservation: cr-a}, {name: b, reservation: cr-b}]}
  - at: 1h 30m 1s
    expect: {claims: [a], said: [ec2:DescribeCapacityBlocks was denied]}
  - at: 2h 19m 59s
    expect: {claims: [a]}
  - at: 2h 20m 1s
    expect: {claims: []}
