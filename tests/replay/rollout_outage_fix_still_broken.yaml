version: 1
about: >-
  A bad image, a scale-up and a fix that is still broken all come while nodeward is down. It halts at one more node.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {}}
    images: {ami-bad: {defect: podsCrashLoop}, ami-worse: {defect: podsCrashLoop}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 9}}
    rollouts: {prod: {pools: [default], launches: Latest, steps: [{nodes: 1, soak: 2m}, {nodes: "25%", soak: 3m}], halt: {initializeWithin: 2m}}}
  - {at: 1m, stop: true}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 3m, workloads: {web: {replicas: 10}}}
  - {at: 8m, classes: {default: {amiSelectorTerms: [{id: ami-worse}]}}}
  - {at: 9m, start: {}}
  - {at: 40m, expect: {rollouts: {prod: {phase: Halted}}, newNodes: {default: 1}}}
