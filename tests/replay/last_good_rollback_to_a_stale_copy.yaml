version: 1
about: >-
  EC2 refuses the old image when a change is aborted. After three tries the rollback stops, and the healthy nodes
  stay.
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
  - {at: 20m, images: {ami-x86-1: {defect: launchFails, reason: Unauthorized}}, abort: {prod: slow}}
  - {at: 26m, expect: {rollouts: {prod: {phase: Halted, launchNotes: failed to launch or come up}}}}
  - {at: 40m, expect: {nodes: {default: {ami-x86-2: 4}}, notSaid: [redirect NodeClaim]}}
