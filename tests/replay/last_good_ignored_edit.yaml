version: 1
about: >-
  An edit of an ignored field redirects nothing, and the copy follows it.
starter: true
config: {mode: "off", resolver: {mode: observe}, rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 4, maxUnavailable: 1}}
    rollouts:
      prod: {pools: [default], steps: [{nodes: 1, soak: 2m}, {nodes: "50%", soak: 2m}], halt: {initializeWithin: 2m}, ignore: {fields: [spec.tags]}}
  - {at: 2m, classes: {default: {tags: {team: a}}}}
  - {at: 2m 20s, workloads: {web: {replicas: 5}}}
  - {at: 10m, expect: {rollouts: {prod: {phase: Idle, redirected: false}}, copies: 1, notSaid: [redirect NodeClaim, CanaryCreated]}}
