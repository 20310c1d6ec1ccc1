version: 1
about: >-
  A claim for an architecture that the copy lacks is not redirected.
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
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}, {id: ami-arm-2}]}}}
  - {at: 2m 20s, workloads: {web: {replicas: 5}, arm: {replicas: 1, arch: arm64}}}
  - {at: 3m 30s, expect: {nodes: {default: {ami-x86-1: 5, ami-x86-2: 1, ami-arm-2: 1}}, pods: {arm: {Ready: 1}}}}
