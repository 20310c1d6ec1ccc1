version: 1
about: >-
  Deleting the NodeRollout in the first soak takes our do-not-disrupt off the canary, and the copies go.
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
  - {at: 6m, expect: {rollouts: {prod: {soaking: true}}}}
  - {at: 6m, rollouts: {prod: null}}
  - {at: 15m, expect: {nodes: {default: {ami-x86-2: 4}}, traces: 0, copies: 0, said: [no do-not-disrupt]}}
