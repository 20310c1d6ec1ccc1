version: 1
about: >-
  A claim is judged against its pool's class, however long ago that class was last edited.
starter: true
config: {mode: manage}
steps:
  - classes: {default: {}, other: {role: node-b}}
  - {at: 10m, launch: [{name: a}]}
  - {at: 11m, patch: {NodePool/default: {spec: {template: {spec: {nodeClassRef: {name: other}}}}}}}
  - at: 12m
    expect: {marked: {a: NodeClassDrift}, notSaid: [LauncherDisagrees]}
