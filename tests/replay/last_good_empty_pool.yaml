version: 1
about: >-
  An empty pool gets a canary from its template, which is deleted once it has passed. The first launches then use
  the class and are judged. When they fail, they are rolled back to the copy before.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {}
    images: {ami-bad: {defect: podsCrashLoop}}
    rollouts:
      prod: {pools: [default], steps: [{nodes: 1, soak: 2m}, {nodes: "50%", soak: 2m}], halt: {initializeWithin: 2m}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 3m, expect: {rollouts: {prod: {phase: Progressing, canaries: 1}}}}
  - {at: 5m, expect: {rollouts: {prod: {phase: Idle, redirected: false}}, claims: []}}
  - {at: 5m, workloads: {web: {replicas: 2}}}
  - {at: 12m, expect: {rollouts: {prod: {phase: Halted}}, nodes: {default: {ami-x86-1: 2}}, pods: {web: {Ready: 2}}}}
