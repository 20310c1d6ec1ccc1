version: 1
about: >-
  A static pool has no boot check. Its first replacement is the canary, and is rolled back.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}, replicas: 4}}
    workloads: {web: {replicas: 4, maxUnavailable: 1}}
    images: {ami-bad: {defect: podsCrashLoop}}
    rollouts:
      prod: {pools: [default], steps: [{nodes: 1, soak: 2m}, {nodes: "50%", soak: 2m}], halt: {initializeWithin: 2m}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 10m, expect: {rollouts: {prod: {phase: Halted, launchNotes: the pool is static}}, nodes: {default: {ami-x86-1: 4}}, reached: 1, pods: {web: {Ready: 4}}}}
  - {at: 10m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - {at: 30m, expect: {rollouts: {prod: {phase: Idle}}, nodes: {default: {ami-x86-2: 4}}}}
