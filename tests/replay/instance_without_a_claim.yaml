version: 1
about: >-
  An old profile is on a running instance whose claim is gone.
starter: true
config: {mode: manage}
steps:
  - classes: {default: {}}
  - {at: 1m, launch: [{name: a}]}
  - {at: 2m, classes: {default: {role: node-b}}, purge: [NodeClaim/a]}
  - at: 4h
    expect: {profiles: {node-a: 1, node-b: 1}}
    remove: [i-a]
  - at: 4h 31m
    expect: {profiles: {node-b: 1}}
