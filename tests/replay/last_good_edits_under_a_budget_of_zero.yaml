version: 1
about: >-
  While the budget allows nothing, the canary stays cordoned, so each further edit deletes it and a scale-up cannot
  use it.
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
  - {at: 1m, pools: {default: {disruption: {budgets: [{nodes: "0"}]}}}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 6m, classes: {default: {tags: {a: "1"}}}}
  - {at: 10m, workloads: {web: {replicas: 7}}}
  - {at: 14m, expect: {rollouts: {prod: {waitingReason: Budget, canaries: 1}}, nodes: {default: {ami-x86-1: 7, ami-bad: 1}}, reached: 0}}
