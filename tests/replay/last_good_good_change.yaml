version: 1
about: >-
  A good image boots on a canary, takes the pods of one node, and then rolls in steps with no extra launch. The copy
  of the old class stays for a week, and nothing is written at rest.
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
  - {at: 2m, expect: {rollouts: {prod: {phase: Idle, unprotected: "", redirected: false}}, copies: 1}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - {at: 3m, expect: {rollouts: {prod: {waitingReason: BootCheck, canaries: 1, redirected: true}}, released: []}}
  - {at: 20m, expect: {rollouts: {prod: {phase: Idle, progress: 4/4, redirected: false}}, nodes: {default: {ami-x86-2: 4}}, newNodes: {default: 3}, copies: 2, traces: 4}}
  - {at: 40m, expect: {calls: {"patch *": 0, "create *": 0, "update *": 0, "delete *": 0}}}
  - {at: 40m, workloads: {web: {replicas: 5}}}
  - {at: 42m, expect: {rollouts: {prod: {phase: Idle}}, nodes: {default: {ami-x86-2: 5}}, notSaid: [redirect]}}
