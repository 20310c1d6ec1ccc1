version: 1
about: >-
  A workload that was crash-looping before the change does not halt it, but hides no other.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {}}
    images: {ami-bad: {defect: podsCrashLoop}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 4}, agent: {daemon: true, crashLoops: true}}
    rollouts: {prod: {pools: [default], launches: Latest, steps: [{nodes: 1, soak: 2m}, {nodes: "25%", soak: 3m}], halt: {initializeWithin: 2m}}}
  - {at: 5m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - {at: 20m, expect: {rolled: true, notSaid: [BadNode]}, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 26m, expect: {rollouts: {prod: {phase: Halted}}, newNodes: {default: 1}}}
