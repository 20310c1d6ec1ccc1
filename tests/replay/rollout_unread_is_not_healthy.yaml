version: 1
about: >-
  While pods or nodes cannot be read, the clock of a soak stands still.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 4}}
    rollouts: {prod: {pools: [default], launches: Latest, steps: [{nodes: 1, soak: 2m}], halt: {initializeWithin: 2m}}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - {at: 4m, expect: {rollouts: {prod: {soaking: true}}}, faults: [{action: list pods, error: denied}]}
  - {at: 10m, expect: {rollouts: {prod: {step: 1}}, held: {default: 3}}, heal: true, faults: [{action: get nodes, error: timeout}]}
  - {at: 16m, expect: {rollouts: {prod: {step: 1}}, held: {default: 3}}, heal: true}
  - {at: 16m 45s, expect: {held: {default: 3}}}
  - {at: 25m, expect: {rolled: true}}
