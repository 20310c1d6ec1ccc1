version: 1
about: >-
  A DaemonSet that selects nodes by their class would not run on a node from a copy, so nothing is redirected.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 4}, agent: {kind: DaemonSet, selectsClass: default}}
    rollouts:
      prod: {pools: [default], steps: [{nodes: 1, soak: 2m}, {nodes: "50%", soak: 2m}], halt: {initializeWithin: 2m}}
  - {at: 2m, expect: {rollouts: {prod: {unprotected: DaemonSetSelectsClass}}}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - {at: 2m 20s, workloads: {web: {replicas: 5}}}
  - {at: 20m, expect: {rollouts: {prod: {phase: Idle}}, pods: {agent: {Ready: 5}}, notSaid: [redirect NodeClaim]}}
