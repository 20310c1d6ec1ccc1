version: 1
about: >-
  A DaemonSet that begins to crash on every node does not keep a canary from passing.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 4}, agent: {kind: DaemonSet}}
    rollouts:
      prod: {pools: [default], steps: [{nodes: 1, soak: 2m}, {nodes: "50%", soak: 2m}], halt: {initializeWithin: 2m}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - {at: 2m 20s, workloads: {agent: {kind: DaemonSet, crashLoops: true}}}
  - {at: 25m, expect: {rollouts: {prod: {phase: Idle}}, nodes: {default: {ami-x86-2: 4}}}}
