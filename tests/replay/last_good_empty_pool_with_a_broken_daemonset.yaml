version: 1
about: >-
  A DaemonSet that has always been broken first runs on the canary of an empty pool. Nothing shows whose fault that
  is, so the rollout stalls, and does not halt.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {agent: {kind: DaemonSet, crashLoops: true}}
    rollouts:
      prod: {pools: [default], steps: [{nodes: 1, soak: 2m}], halt: {initializeWithin: 2m}, progressDeadline: 5m}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - {at: 15m, expect: {rollouts: {prod: {phase: Progressing, canaries: 1, stalled: BootCheck}}, said: [fault may be its own]}}
