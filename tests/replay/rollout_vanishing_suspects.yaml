version: 1
about: >-
  Each new node is removed while it is NotReady, before its deadline. The third halts the rollout.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {}}
    images: {ami-bad: {defect: notReady, after: 60s}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 6}}
    rollouts: {prod: {pools: [default], launches: Latest}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 9m, interrupt: {default: newest}}
  - {at: 16m, interrupt: {default: newest}}
  - {at: 23m, interrupt: {default: newest}}
  - {at: 30m, interrupt: {default: newest}}
  - {at: 37m, interrupt: {default: newest}}
  - {at: 44m, interrupt: {default: newest}}
  - {at: 48m, expect: {rollouts: {prod: {phase: Halted}}}}
