version: 1
about: >-
  An UltraServer block is drained 70 minutes before its end and an ordinary one 40. A node launched after our
  deadline waits until the launcher has stopped.
starter: true
config: {mode: manage}
steps:
  - classes: {default: {capacityReservationSelectorTerms: [{id: cr-ultra}, {id: cr-block}]}}
    cloud:
      capacityBlocks: [{id: cb-1, ultraserver: true}, {id: cb-2}]
      reservations:
        - {id: cr-ultra, state: active, zone: us-west-2a, instanceType: p5.48xlarge, matchCriteria: targeted, owner: "1", type: capacity-block, end: "2026-01-05T12:00:00Z", blockId: cb-1}
        - {id: cr-block, state: active, zone: us-west-2a, instanceType: p5.48xlarge, matchCriteria: targeted, owner: "1", type: capacity-block, end: "2026-01-05T12:00:00Z", blockId: cb-2}
  - at: 1m
    launch: [{name: ultra, reservation: cr-ultra}, {name: block, reservation: cr-block}, {name: plain}]
  - at: 1h 49m 59s
    expect: {claims: [block, plain, ultra], said: [ends within 1day, ends within 2h]}
  - at: 1h 50m 1s
    expect: {claims: [block, plain]}
  - at: 1h 52m
    expect:
      fields: {EC2NodeClass/default: {/status/capacityReservations/0/state: active, /status/capacityReservations/1/state: expiring}}
    launch: [{name: late, reservation: cr-ultra}]
  - at: 2h 19m 59s
    expect: {claims: [block, late, plain]}
  - at: 2h 20m 1s
    expect: {claims: [plain]}
