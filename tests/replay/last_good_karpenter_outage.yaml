version: 1
about: >-
  A redirected claim whose Node joins while Karpenter is down is not deleted, and does not count against the copy.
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
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}, pause: [prod]}
  - {at: 2m 20s, workloads: {web: {replicas: 7}}}
  - {at: 2m 30s, karpenterDown: true}
  - {at: 8m, karpenterDown: false}
  - {at: 10m, expect: {rollouts: {prod: {unprotected: ""}}, nodes: {default: {ami-x86-1: 7}}, notSaid: [BadClaimDeleted, CopyFails]}}
