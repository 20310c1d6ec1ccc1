version: 1
about: >-
  A paused pool's NodeRollout is gone, and then the ledger. The pool stays held until a person releases it.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    workloads: {web: {replicas: 4}}
    rollouts: {prod: {pools: [default], launches: Latest}}
  - {at: 1m, pause: [prod]}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - {at: 4m, rollouts: {prod: null}}
  - {at: 6m, ledger: {}, start: {}}
  - {at: 15m, expect: {orphans: [default], held: {default: 4}}, releaseAll: true}
  - {at: 25m, expect: {traces: 0, nodes: {default: {ami-x86-2: 4}}}}
