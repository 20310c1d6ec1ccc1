version: 1
about: >-
  An abort in the second of two pools rolls both back. A resume starts again at the first step, and the old
  annotation aborts nothing.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}, batch: {}}
    workloads: {web: {replicas: 2}, jobs: {replicas: 3, pool: batch}}
    rollouts:
      prod: {pools: [default, batch], steps: [{nodes: 1, soak: 2m}, {nodes: "50%", soak: 2m}], halt: {initializeWithin: 2m}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - {at: 15m, expect: {rollouts: {prod: {pool: batch}}}}
  - {at: 15m, abort: {prod: errors}}
  - {at: 25m, expect: {rollouts: {prod: {phase: Halted}}, nodes: {default: {ami-x86-1: 2}, batch: {ami-x86-1: 3}}}}
  - {at: 25m, resume: [prod]}
  - {at: 26m, expect: {rollouts: {prod: {phase: Progressing, pool: default, step: 1}}}}
  - {at: 60m, expect: {rollouts: {prod: {phase: Idle}}, nodes: {default: {ami-x86-2: 2}, batch: {ami-x86-2: 3}}}}
