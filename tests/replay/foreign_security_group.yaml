version: 1
about: >-
  Another service adds a group to an instance. The drift names it, and goes once the group is ignored.
starter: true
config: {mode: manage}
steps:
  - classes: {default: {}}
  - {at: 1m, launch: [{name: a}]}
  - at: 2m
    alter: {i-a: {groups: [{id: sg-nodes, name: nodes}, {id: sg-0f, name: scanner-agent}]}}
  - at: 7m
    expect: {marked: {a: SecurityGroupDrift}, said: [extra sg-0f (scanner-agent)]}
    start: {config: {mode: manage, drift: {ignore_security_groups: ["scanner-*"]}}}
  - at: 8m
    expect: {marked: {}}
