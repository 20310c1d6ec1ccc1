version: 1
about: >-
  The bad node is NotReady and uses up the pool's budget. After a fix nodeward deletes it.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {}}
    images: {ami-bad: {defect: notReady, after: 100s}}
    pools: {default: {disruption: {budgets: [{nodes: "10%"}]}}}
    workloads: {web: {replicas: 6}}
    rollouts: {prod: {pools: [default], launches: Latest, steps: [{nodes: 1, soak: 2m}, {nodes: "25%", soak: 3m}], halt: {initializeWithin: 2m}}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 10m, expect: {rollouts: {prod: {phase: Halted}}}, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - {at: 60m, expect: {nodes: {default: {ami-x86-2: 6}}}}
