version: 1
about: >-
  The marks of a managing drift checker pass through the same gate. It does not fight the hold, and counts a held node
  as drifted.
starter: true
config: {mode: manage, rollout: {mode: manage}}
stock: {jobsRemoved: true}
referee: {}
steps:
  - classes: {default: {}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 4}}
    rollouts: {prod: {pools: [default], launches: Latest, steps: [{nodes: 1, soak: 20m}], halt: {initializeWithin: 2m}}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - {at: 5m, expect: {held: {default: 3}, newNodes: {default: 1}}}
  - {at: 20m, expect: {writes: 0, verdicts: {current: 1, drifted: 3, disagreements: 0}}}
  - {at: 50m, expect: {rolled: true}}
