version: 1
about: >-
  Every node of the pool expires after 12 minutes, and the first soak takes 15. The rollout still ends.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {expires: true}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    pools: {default: {template: {spec: {expireAfter: 12m}}}}
    workloads: {web: {replicas: 4}}
    rollouts: {prod: {pools: [default], launches: Latest}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - {at: 1h, expect: {rollouts: {prod: {phase: Idle}}, notSaid: [BadNode]}}
