version: 1
about: >-
  A profile that lost its role, or was deleted, is made whole under the same name. One that merely has the right
  role is not ours to keep.
starter: true
config: {mode: manage}
steps:
  - classes: {default: {}}
    cloud: {profiles: [{name: static, path: /, role: node-a}]}
  - {at: 1m 30s, alter: {demo_17094978062353646959: {role: null}}}
  - at: 3m
    expect: {said: [ProfileRepaired], profiles: {node-a: 2}}
    remove: [demo_17094978062353646959]
  - at: 5m
    expect: {exist: [demo_17094978062353646959], profiles: {node-a: 2}}
    classes: {default: {role: null, instanceProfile: static}}
  - at: 6m
    expect: {fields: {EC2NodeClass/default: {/status/instanceProfile: static}}, calls: {"iam:Create*": 0}}
    classes: {default: {role: node-a, instanceProfile: null}}
  - at: 2h
    expect: {said: [replaces static], exist: [static], gone: [demo_17094978062353646959], profiles: {node-a: 2}}
