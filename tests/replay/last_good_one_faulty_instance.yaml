version: 1
about: >-
  One faulty instance late in a good change halts it, and only that node is rolled back.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 6}}
    rollouts:
      prod: {pools: [default], steps: [{nodes: 1, soak: 2m}, {nodes: "50%", soak: 2m}], halt: {initializeWithin: 2m}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - {at: 11m, expect: {rollouts: {prod: {step: 3}}}}
  - {at: 11m, nodes: {default/newest: {becomes: {defect: podsCrashLoop}}}}
  - {at: 17m, expect: {rollouts: {prod: {phase: Halted}}, nodes: {default: {ami-x86-2: 5, ami-x86-1: 1}}, pods: {web: {Ready: 6}}}}
  - {at: 17m, resume: [prod]}
  - {at: 30m, expect: {rollouts: {prod: {phase: Idle}}, nodes: {default: {ami-x86-2: 6}}}}
