version: 1
about: >-
  A released node whose pods fit elsewhere proves nothing, so the next is released in its place.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {}}
    images: {ami-bad: {defect: podsCrashLoop}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 4}}
    rollouts: {prod: {pools: [default], launches: Latest, steps: [{nodes: 1, soak: 2m}], halt: {initializeWithin: 2m}}}
  - {at: 1m, workloads: {web: {replicas: 2}}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 12m, expect: {rollouts: {prod: {phase: Halted, step: 1}}, nodes: {default: {ami-x86-1: 1, ami-bad: 1}}}}
