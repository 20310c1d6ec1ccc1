version: 1
about: >-
  No replica answers the webhooks for a moment, so a replacement comes with the bad change. The rollback stops
  there, and says why.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 4}}
    images: {ami-bad: {defect: podsCrashLoop}}
    rollouts:
      prod: {pools: [default], steps: [{nodes: 1, soak: 2m}, {nodes: "50%", soak: 2m}], halt: {initializeWithin: 2m}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 5m 1s, gate: {answers: never}}
  - {at: 5m 30s, gate: {answers: withTheProcess}}
  - {at: 20m, expect: {rollouts: {prod: {phase: Halted, launchNotes: came with the bad change}}, reached: 2, said: [RollbackStopped]}}
