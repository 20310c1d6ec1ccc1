version: 1
about: >-
  An edit goes back to the earlier subnet, and adds one that has never been used. That is no revert, so it goes in
  steps.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}], subnetSelectorTerms: [{id: subnet-a}]}}
    defects: {route: {when: {subnet: subnet-c}, defect: podsUnready, after: 4m}}
    workloads: {web: {replicas: 20}}
    rollouts: {prod: {pools: [default], launches: Latest}}
  - {at: 2m, classes: {default: {subnetSelectorTerms: [{id: subnet-b}]}}}
  - {at: 3h, classes: {default: {subnetSelectorTerms: [{id: subnet-a}, {id: subnet-c}]}}}
  - {at: 3h 30m, expect: {rollouts: {prod: {phase: Halted, step: 1}}, newNodes: {default: 22}}}
