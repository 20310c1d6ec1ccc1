version: 1
about: >-
  With a cold cache the lookup is throttled, which is unknown and not drift. A group made anew under the same
  name is drift.
starter: true
config: {mode: manage}
steps:
  - classes: {default: {placementGroupSelector: {name: tight}}}
    cloud: {placementGroups: [{id: pg-1, name: tight}]}
  - {at: 1m, launch: [{name: a}]}
  - at: 2m
    faults: [{action: ec2:DescribePlacementGroups, error: throttled}]
    start: {}
  - at: 20m
    expect: {marked: {}, verdicts: {unknown: 1}, conditions: {default: {Ready: "True"}}}
    heal: true
    remove: [pg-1]
  - at: 22m
    expect: {marked: {}, conditions: {default: {PlacementGroupReady: False/PlacementGroupNotFound}}}
    cloud: {placementGroups: [{id: pg-2, name: tight}]}
  - at: 24m
    expect: {marked: {a: PlacementGroupDrift}, said: [placement group pg-1 -> pg-2]}
