version: 1
about: >-
  The ledger is deleted long after a halt, which the status still shows.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {}}
    images: {ami-bad: {defect: podsCrashLoop}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 10}}
    rollouts: {prod: {pools: [default], launches: Latest, steps: [{nodes: 1, soak: 2m}, {nodes: "25%", soak: 3m}], halt: {initializeWithin: 2m}}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 70m, expect: {rollouts: {prod: {phase: Halted}}}, ledger: {}}
  - {at: 95m, expect: {rollouts: {prod: {phase: Halted}}, nodes: {default: {ami-x86-1: 9, ami-bad: 1}}}}
