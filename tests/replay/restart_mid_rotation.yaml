version: 1
about: >-
  A launch has read the old profile, the role changes, and the process forgets everything.
starter: true
referee: {}
config: {mode: manage}
steps:
  - classes: {default: {}}
  - {at: 2h, launch: [{name: a, takes: 5m}]}
  - {at: 2h 1s, classes: {default: {role: node-b}}}
  - {at: 2h 2s, start: {}}
  - at: 4h
    expect: {profiles: {node-a: 1, node-b: 1}, said: ["refused, the guard has not yet run"], marked: {a: NodeClassDrift}}
