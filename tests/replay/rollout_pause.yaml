version: 1
about: >-
  A pause takes back the releases that have not begun, and lets the one that has begun finish. It outlasts a restart,
  a replaced NodeRollout and a new target.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {}}
    pools: {default: {disruption: {budgets: [{nodes: "2"}]}}}
    workloads: {web: {replicas: 4}}
    rollouts: {prod: {pools: [default], launches: Latest, steps: [{nodes: 2, soak: 2m}], halt: {initializeWithin: 2m}}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}, capacity: false}
  - {at: 3m, pause: [prod], capacity: true}
  - {at: 4m, expect: {rollouts: {prod: {phase: Paused}}, released: [], held: {default: 4}}, replace: [prod], start: {}}
  - {at: 6m, classes: {default: {tags: {Name: later}}}}
  - {at: 12m, expect: {rollouts: {prod: {phase: Paused}}, newNodes: {default: 0}}, resume: [prod]}
  - {at: 12m 30s, expect: {newNodes: {default: 2}, said: [Resumed]}, pause: [prod]}
  - {at: 20m, expect: {nodes: {default: {ami-x86-1: 2, ami-x86-2: 2}}, newNodes: {default: 0}}, resume: [prod]}
  - {at: 30m, expect: {rolled: true}}
