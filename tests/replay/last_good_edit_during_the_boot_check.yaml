version: 1
about: >-
  A further edit deletes the canary of the one before, and a revert leaves none.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 4, maxUnavailable: 1}}
    images: {ami-bad: {defect: podsCrashLoop}}
    rollouts:
      prod: {pools: [default], steps: [{nodes: 1, soak: 2m}, {nodes: "50%", soak: 2m}], halt: {initializeWithin: 2m}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 3m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - {at: 3m 50s, expect: {rollouts: {prod: {canaries: 1}}, nodes: {default: {ami-x86-1: 4, ami-x86-2: 1}}}}
  - {at: 3m 50s, classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}}
  - {at: 6m, expect: {rollouts: {prod: {phase: Idle}}, nodes: {default: {ami-x86-1: 4}}, reached: 0, traces: 3}}
