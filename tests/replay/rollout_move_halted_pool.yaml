version: 1
about: >-
  A halted pool is moved to another NodeRollout in two steps, and keeps its halt.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {}}
    images: {ami-bad: {defect: podsCrashLoop}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}, api: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 10}}
    rollouts: {prod: {pools: [default, api], launches: Latest, steps: [{nodes: 1, soak: 2m}, {nodes: "25%", soak: 3m}], halt: {initializeWithin: 2m}}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 7m 59s, expect: {rollouts: {prod: {phase: Halted}}}, rollouts: {prod: {pools: [api]}}}
  - {at: 8m 7s, rollouts: {web: {pools: [default], launches: Latest, steps: [{nodes: 1, soak: 2m}, {nodes: "25%", soak: 3m}], halt: {initializeWithin: 2m}}}}
  - {at: 8m 40s, expect: {rollouts: {web: {phase: Halted}}}}
  - {at: 15m, expect: {nodes: {default: {ami-x86-1: 9, ami-bad: 1}}}}
