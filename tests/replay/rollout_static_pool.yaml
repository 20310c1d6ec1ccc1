version: 1
about: >-
  A static pool halts and finishes as any other does.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {}}
    images: {ami-bad: {defect: notReady}}
    pools: {default: {replicas: 4, disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 4}}
    rollouts: {prod: {pools: [default], launches: Latest, steps: [{nodes: 1, soak: 2m}, {nodes: "25%", soak: 3m}], halt: {initializeWithin: 2m}}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 8m, expect: {rollouts: {prod: {phase: Halted}}, newNodes: {default: 1}}, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - {at: 10m, expect: {newNodes: {default: 1}, held: {default: 3}}}
  - {at: 25m, expect: {rolled: true, nodes: {default: {ami-x86-2: 4}}}}
