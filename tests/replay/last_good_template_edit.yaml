version: 1
about: >-
  An edit of the template cannot be kept from launches, and the status says why nothing is rolled back.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 4, maxUnavailable: 1}}
    defects: {tier: {defect: podsCrashLoop, when: {template: {metadata: {labels: {tier: bad}}}}}}
    rollouts:
      prod: {pools: [default], steps: [{nodes: 1, soak: 2m}, {nodes: "50%", soak: 2m}], halt: {initializeWithin: 2m}}
  - {at: 2m, pools: {default: {template: {metadata: {labels: {tier: bad}}}}}}
  - {at: 8m, expect: {rollouts: {prod: {phase: Halted, launchNotes: the pool's template}}, reached: 1, notSaid: [CanaryCreated, redirect NodeClaim]}}
