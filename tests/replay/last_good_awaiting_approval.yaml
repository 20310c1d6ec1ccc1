version: 1
about: >-
  With no approval there is no canary, and nodes that expire come back from the copy.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {expires: true}
referee: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}, template: {spec: {expireAfter: 5m}}}}
    workloads: {web: {replicas: 4}}
    rollouts:
      prod: {pools: [default], steps: [{nodes: 1, soak: 2m}, {nodes: "50%", soak: 2m}], halt: {initializeWithin: 2m}, approval: {above: 0}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - {at: 10m, expect: {rollouts: {prod: {phase: AwaitingApproval, redirected: true}}, nodes: {default: {ami-x86-1: 4}}, notSaid: [CanaryCreated], said: [it has expired]}}
