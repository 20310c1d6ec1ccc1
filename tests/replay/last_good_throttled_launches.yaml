version: 1
about: >-
  Throttling is no fault of the change, so it halts nothing.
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
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}, defects: {throttled: {defect: launchFails, reason: RequestLimitExceeded}}}
  - {at: 5m, expect: {rollouts: {prod: {phase: Progressing}}}}
  - {at: 5m, defects: {throttled: null}}
  - {at: 30m, expect: {rollouts: {prod: {phase: Idle}}, nodes: {default: {ami-x86-2: 4}}, notSaid: [Halted]}}
