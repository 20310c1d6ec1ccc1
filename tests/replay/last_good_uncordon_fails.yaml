version: 1
about: >-
  While the canary cannot be uncordoned, no node is released for it.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 4, maxUnavailable: 1}}
    rollouts:
      prod: {pools: [default], steps: [{nodes: 1, soak: 2m}, {nodes: "50%", soak: 2m}], halt: {initializeWithin: 2m}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - {at: 3m, faults: [{action: patch nodes, error: denied}]}
  - {at: 8m, expect: {rollouts: {prod: {waitingFor: to be uncordoned}}, nodes: {default: {ami-x86-1: 4, ami-x86-2: 1}}, released: []}}
  - {at: 8m, heal: true}
  - {at: 25m, expect: {rollouts: {prod: {phase: Idle}}, nodes: {default: {ami-x86-2: 4}}}}
