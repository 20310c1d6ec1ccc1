version: 1
about: >-
  When every old node is blocked, the empty canary proves nothing. A scale-up gives it a workload, and the other new
  nodes come from the copy.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 3, doNotDisrupt: true}}
    images: {ami-bad: {defect: podsCrashLoop}}
    rollouts:
      prod: {pools: [default], steps: [{nodes: 1, soak: 2m}, {nodes: "50%", soak: 2m}], halt: {initializeWithin: 2m}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 15m, expect: {rollouts: {prod: {redirected: true}}}}
  - {at: 15m, workloads: {web: {replicas: 9, doNotDisrupt: true}}}
  - {at: 25m, expect: {rollouts: {prod: {phase: Halted}}, reached: 1}}
