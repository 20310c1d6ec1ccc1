version: 1
about: >-
  A workload fails for a moment before the change, and is well on the old nodes when it fails on the new one.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {}}
    images: {ami-bad: {defect: podsCrashLoop}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 10}}
    rollouts: {prod: {pools: [default], launches: Latest, steps: [{nodes: 1, soak: 2m}, {nodes: "25%", soak: 3m}], halt: {initializeWithin: 2m}}}
  - {at: 2m, workloads: {web: {replicas: 10, crashLoops: true}}}
  - {at: 2m 10s, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 2m 35s, workloads: {web: {replicas: 10}}}
  - {at: 25m, expect: {rollouts: {prod: {phase: Halted}}, nodes: {default: {ami-x86-1: 9, ami-bad: 1}}}}
