version: 1
about: >-
  Nodes from the copy no longer register. Each is deleted at its deadline, and after three the launches use the
  class.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {userData: old}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 4, maxUnavailable: 1}}
    rollouts:
      prod: {pools: [default], steps: [{nodes: 1, soak: 2m}, {nodes: "50%", soak: 2m}], halt: {initializeWithin: 2m}}
  - {at: 2m, defects: {token: {defect: neverRegisters, when: {class: {userData: old}}}}, classes: {default: {userData: new}}, pause: [prod]}
  - {at: 2m 20s, workloads: {web: {replicas: 5}}}
  - {at: 11m, expect: {rollouts: {prod: {unprotected: CopyFails}}, pods: {web: {Ready: 5}}}}
