version: 1
about: >-
  IAM knows a role without its path. A day of passes leaves the one profile alone.
starter: true
config: {mode: manage}
steps:
  - classes: {default: {role: platform/node-a}}
  - at: 1m
    expect: {profiles: {node-a: 1}, conditions: {default: {Ready: "True"}}}
  - at: 24h
    expect: {profiles: {node-a: 1}, writes: 0}
