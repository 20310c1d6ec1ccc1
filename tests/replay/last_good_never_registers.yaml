version: 1
about: >-
  An image that never registers reaches no workload while the pool grows by half and loses a node. A revert then
  replaces nothing.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 4, maxUnavailable: 1}}
    images: {ami-bad: {defect: neverRegisters}}
    rollouts:
      prod: {pools: [default], steps: [{nodes: 1, soak: 2m}, {nodes: "50%", soak: 2m}], halt: {initializeWithin: 2m}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 2m 20s, workloads: {web: {replicas: 6, maxUnavailable: 1}}, interrupt: {default: oldest}}
  - {at: 8m, expect: {rollouts: {prod: {phase: Halted, canaries: 0, redirected: true}}, nodes: {default: {ami-x86-1: 6}}, reached: 0, pods: {web: {Ready: 6}}, said: [CanaryDeleted]}}
  - {at: 8m, classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}}
  - {at: 9m, expect: {rollouts: {prod: {phase: Idle, drifted: 0}}, nodes: {default: {ami-x86-1: 6}}, newNodes: {default: 0}}}
