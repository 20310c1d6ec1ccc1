version: 1
about: >-
  The watch of NodeRollouts stops unnoticed, someone pauses the NodeRollout, and then the nodes drift. The pass that
  would start the rollout reads the NodeRollouts live first, and so the rollout never leaves its pause.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {}}
    pools: {default: {disruption: {budgets: []}}}
    workloads: {web: {replicas: 4}}
    rollouts: {prod: {pools: [default], launches: Latest, steps: [{nodes: 1, soak: 2m}]}}
  - {at: 2m, faults: [{action: watch noderollouts, error: timeout}], pause: [prod]}
  - {at: 3m, expect: {rollouts: {prod: {phase: Idle}}, notSaid: [Paused]}, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - {at: 8m, expect: {rollouts: {prod: {phase: Paused}}, newNodes: {default: 0}, held: {default: 4}, said: [Paused], notSaid: [Progressing at]}, heal: true, resume: [prod]}
  - {at: 30m, expect: {rolled: true}}
