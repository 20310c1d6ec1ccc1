version: 1
about: >-
  Neither a lack of capacity nor a spot interruption is a bad node, and neither proves anything: the step waits for a
  node that stays.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 4}}
    rollouts: {prod: {pools: [default], launches: Latest, steps: [{nodes: 1, soak: 2m}], halt: {initializeWithin: 2m}}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}, capacity: false}
  - {at: 10m, expect: {rollouts: {prod: {phase: Progressing, step: 1, new: 0}}, nodes: {default: {ami-x86-1: 4}}}, capacity: true}
  - {at: 13m, expect: {rollouts: {prod: {step: 1, soaking: true}}}, interrupt: {default: newest}}
  - {at: 15m, expect: {rollouts: {prod: {phase: Progressing, step: 1}}, held: {default: 3}}}
  - {at: 25m, expect: {rolled: true, notSaid: [BadNode]}}
