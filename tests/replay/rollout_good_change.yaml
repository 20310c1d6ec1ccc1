version: 1
about: >-
  A good image goes to one node, then to a quarter, then to all, and each step soaks. At rest nothing is written, and
  no pod is read.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 10}}
    rollouts: {prod: {pools: [default], launches: Latest, steps: [{nodes: 1, soak: 2m}, {nodes: "25%", soak: 3m}], halt: {initializeWithin: 2m}}}
  - at: 2m
    expect: {rollouts: {prod: {phase: Idle, ready: "True"}}, gated: [default], calls: {list pods: 0, list poddisruptionbudgets: 0}}
    classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}
  - at: 4m 50s
    expect: {rollouts: {prod: {phase: Progressing, step: 1, total: 10, new: 1, soaking: true}}, newNodes: {default: 1}, held: {default: 9}}
  - at: 8m 30s
    expect: {rollouts: {prod: {step: 2, new: 3, soaking: true}}, newNodes: {default: 2}, held: {default: 7}, said: [StepSoaked]}
  - at: 12m
    expect: {rollouts: {prod: {phase: Progressing, step: 3, soaking: true}}, newNodes: {default: 7}, nodes: {default: {ami-x86-2: 10}}}
  - {at: 16m, expect: {rolled: true, said: [RolloutFinished]}}
  - {at: 30m, expect: {calls: {patch *: 0, update *: 0, create *: 0, list pods: 0, get nodes: 0}}}
