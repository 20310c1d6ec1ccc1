version: 1
about: >-
  A crash-looping image reaches one node while the pool grows and loses a node, and the pool is whole again with no
  command, past the PDB that the failing pod uses up. A fix then rolls to the end.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 4, maxUnavailable: 1}}
    images: {ami-bad: {defect: podsCrashLoop}}
    rollouts:
      prod: {pools: [default], steps: [{nodes: 1, soak: 2m}, {nodes: "50%", soak: 2m}], halt: {initializeWithin: 2m}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 2m 20s, workloads: {web: {replicas: 6, maxUnavailable: 1}}, interrupt: {default: oldest}}
  - {at: 10m, expect: {rollouts: {prod: {phase: Halted, rollingBack: 0, redirected: true}}, nodes: {default: {ami-x86-1: 6}}, reached: 1, pods: {web: {Ready: 6}}, said: [RollingBack]}}
  - {at: 10m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - {at: 35m, expect: {rollouts: {prod: {phase: Idle}}, nodes: {default: {ami-x86-2: 6}}, reached: 1, copies: 2}}
