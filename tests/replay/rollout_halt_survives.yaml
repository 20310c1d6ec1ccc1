version: 1
about: >-
  A halt survives a restart, a new webhook configuration, and replacing or renaming the NodeRollout. With that gone,
  the pool stays held until someone resumes.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {}}
    images: {ami-bad: {defect: podsCrashLoop}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 4}}
    rollouts: {prod: {pools: [default], launches: Latest, steps: [{nodes: 1, soak: 2m}, {nodes: "25%", soak: 3m}], halt: {initializeWithin: 2m}}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 6m, expect: {rollouts: {prod: {phase: Halted}}}, start: {}, gate: {outdated: true}}
  - {at: 7m, replace: [prod]}
  - {at: 8m, expect: {rollouts: {prod: {phase: Halted}}}, rename: {prod: live}}
  - {at: 9m, expect: {rollouts: {live: {phase: Halted}}}, rollouts: {live: null}}
  - {at: 20m, expect: {orphans: [default], held: {default: 3}, newNodes: {default: 0}}, resume: [live]}
  - {at: 23m, expect: {orphans: [], traces: 0, nodes: {default: {ami-bad: 4}}}}
