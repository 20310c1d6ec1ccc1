version: 1
about: >-
  The old userData has stopped working. After three redirected claims have failed, launches use the class, and the
  fix rolls.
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
  - {at: 2m, defects: {token: {defect: launchFails, when: {class: {userData: old}}}}, classes: {default: {userData: new}}, pause: [prod]}
  - {at: 2m 20s, workloads: {web: {replicas: 5}}}
  - {at: 6m, expect: {rollouts: {prod: {unprotected: CopyFails}}, pods: {web: {Ready: 5}}, said: [CopyFails]}}
  - {at: 6m, resume: [prod]}
  - {at: 25m, expect: {rollouts: {prod: {phase: Idle, unprotected: "", drifted: 0}}}}
