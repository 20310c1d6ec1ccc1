version: 1
about: >-
  New claims keep arriving with another hash. Marking them would replace nodes without end.
starter: true
config: {mode: manage}
steps:
  - classes: {default: {}}
  - {at: 10m, launch: [{name: a, count: 2, caBundle: b3RoZXI=}]}
  - at: 30m
    expect: {marked: {}, said: [LauncherDisagrees], verdicts: {unknown: 2}}
