version: 1
about: >-
  Resuming overrides a halt for the nodes that it names. The next bad node halts again, and the old resume does not
  count for that.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {}}
    images: {ami-bad: {defect: podsCrashLoop}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 8}}
    rollouts: {prod: {pools: [default], launches: Latest, steps: [{nodes: 1, soak: 2m}, {nodes: "25%", soak: 3m}], halt: {initializeWithin: 2m}}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 6m, expect: {rollouts: {prod: {phase: Halted, bad: {default-9: PodCrashLooping}}}}, resume: [prod]}
  - {at: 20m, expect: {rollouts: {prod: {phase: Halted, bad: {default-10: PodCrashLooping}}}, newNodes: {default: 1}}}
