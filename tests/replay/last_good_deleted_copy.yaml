version: 1
about: >-
  A copy that is deleted at rest is made again. One that is deleted during a change cannot be, so launches use the
  class, and the status says why.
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
  - {at: 1m, deleteCopies: true}
  - {at: 2m, expect: {rollouts: {prod: {unprotected: ""}}, copies: 1}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}, pause: [prod]}
  - {at: 2m 20s, workloads: {web: {replicas: 5}}}
  - {at: 4m, deleteCopies: true}
  - {at: 4m, workloads: {web: {replicas: 6}}}
  - {at: 6m, expect: {rollouts: {prod: {unprotected: CopyDeleted}}, nodes: {default: {ami-x86-1: 5, ami-x86-2: 1}}, pods: {web: {Ready: 6}}}}
  - {at: 6m, resume: [prod]}
  - {at: 25m, expect: {rollouts: {prod: {phase: Idle, unprotected: ""}}, nodes: {default: {ami-x86-2: 6}}, copies: 1}}
