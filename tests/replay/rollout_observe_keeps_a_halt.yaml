version: 1
about: >-
  A switch to observe frees no halted pool, and its scale-ups stay on the last good copy. Back in manage it is still
  halted. In observe again, a revert frees it.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    images: {ami-bad: {defect: podsCrashLoop}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 3}}
    rollouts: {prod: {pools: [default]}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 12m, expect: {rollouts: {prod: {phase: Halted}}, reached: 1}, start: {config: {mode: "off", rollout: {mode: observe}}}}
  - {at: 15m, workloads: {web: {replicas: 5}}}
  - at: 30m
    expect:
      rollouts: {prod: {ready: False/Observing, readyMessage: the drift of default stays held}}
      orphans: [default]
      nodes: {default: {ami-x86-1: 5}}
      reached: 1
    start: {config: {mode: "off", rollout: {mode: manage}}}
  - {at: 35m, expect: {rollouts: {prod: {phase: Halted}}, orphans: [], reached: 1}, start: {config: {mode: "off", rollout: {mode: observe}}}}
  - {at: 37m, classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}}
  - {at: 50m, expect: {gated: [], orphans: [], nodes: {default: {ami-x86-1: 5}}, reached: 1}}
