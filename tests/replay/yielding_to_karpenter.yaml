version: 1
about: >-
  Beside a live Karpenter only the reaper manages. We take over ten minutes after its last renewal, and give way
  when we cannot tell.
starter: true
config: {mode: manage}
steps:
  - classes: {default: {capacityReservationSelectorTerms: [{id: cr-a}]}}
    cloud: {reservations: [{id: cr-a, state: active, zone: us-west-2a, instanceType: p5.48xlarge, matchCriteria: targeted, owner: "1", type: capacity-block, end: "2026-01-05T12:00:00Z"}]}
  - {at: 1m, launch: [{name: a}, {name: b, reservation: cr-a}], karpenter: true}
  - at: 2m
    expect: {said: [YieldingToKarpenter]}
    classes: {default: {tags: {Name: new}}}
  - at: 3h
    expect: {writes: 1, claims: [a], marked: {}}
    karpenter: false
  - at: 3h 9m
    expect: {writes: 0}
  - at: 3h 11m
    expect: {marked: {a: NodeClassDrift}}
    faults: [{action: list leases, error: denied}]
  - {at: 3h 12m, classes: {default: {tags: null}}}
  - at: 3h 30m
    expect: {writes: 0, said: [cannot tell whether Karpenter runs]}
    start: {config: {mode: manage, karpenter: {jobs_removed: true}}}
  - at: 3h 31m
    expect: {marked: {}}
