version: 1
about: >-
  Without the permission to create a class, the pool behaves as with Latest, and the status says why.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 4, maxUnavailable: 1}}
    images: {ami-bad: {defect: podsCrashLoop}}
    faults: [{action: create ec2nodeclasses, error: denied}]
    rollouts:
      prod: {pools: [default], steps: [{nodes: 1, soak: 2m}, {nodes: "50%", soak: 2m}], halt: {initializeWithin: 2m}}
  - {at: 2m, expect: {rollouts: {prod: {unprotected: CopyNotCreated}}}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 8m, expect: {rollouts: {prod: {phase: Halted, launchNotes: cannot be created}}, reached: 1, notSaid: [CanaryCreated, RollingBack]}}
