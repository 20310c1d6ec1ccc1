version: 1
about: >-
  Every replica dies in a rollback, so the replacement comes with the bad change. Once they are back, that node is
  rolled back too, with no command.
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
  - {at: 5m 1s, stop: true}
  - {at: 5m 40s, start: {}}
  - {at: 20m, expect: {rollouts: {prod: {phase: Halted}}, nodes: {default: {ami-x86-1: 4}}, reached: 2, notSaid: [RollbackStopped]}}
