version: 1
about: >-
  A scale-up launches from the new spec even while the rollout waits, and a bad node that comes of it halts the
  rollout.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {}}
    images: {ami-bad: {defect: podsCrashLoop}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 4}}
    rollouts: {prod: {pools: [default], launches: Latest, steps: [{nodes: 1, soak: 2m}, {nodes: "25%", soak: 3m}], halt: {initializeWithin: 2m}, approval: {above: 0}}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 3m, workloads: {web: {replicas: 5}}}
  - {at: 3m 10s, expect: {rollouts: {prod: {phase: AwaitingApproval}}}}
  - {at: 6m, approve: [prod]}
  - {at: 12m, expect: {rollouts: {prod: {phase: Halted, bad: {default-5: PodCrashLooping}}}, newNodes: {default: 0}}}
