version: 1
about: >-
  A halted pool whose NodeRollout is gone stays held through a fix, which nothing would stage. A new NodeRollout rolls it.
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
  - {at: 6m, rollouts: {prod: null}}
  - {at: 10m, expect: {orphans: [default], held: {default: 3}}, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - at: 13m
    expect: {orphans: [default], nodes: {default: {ami-bad: 1, ami-x86-1: 3}}}
    rollouts: {next: {pools: [default], launches: Latest, steps: [{nodes: 1, soak: 2m}]}}
  - {at: 40m, expect: {orphans: [], rollouts: {next: {phase: Idle}}, nodes: {default: {ami-x86-2: 4}}}}
