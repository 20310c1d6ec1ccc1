version: 1
about: >-
  History has a rollout's turns, the node that its bad image cost, and the edit behind each drift, though another leader
  saw that edit.
starter: true
config: {rollout: {mode: manage}, history: {}}
stock: {}
steps:
  - classes: {default: {}}
    images: {ami-bad: {defect: neverRegisters}, ami-good: {}}
    workloads: {web: {replicas: 3}}
    rollouts: {prod: {pools: [default], launches: Latest, approval: {above: 2}, steps: [{nodes: 1, soak: 2m}], halt: {initializeWithin: 2m}}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 4m, approve: [prod]}
  - {at: 9m, expect: {history: {nodes: {}, turns: [started, approved, halted]}}}
  - {at: 10m, classes: {default: {amiSelectorTerms: [{id: ami-good}]}}}
  - {at: 11m, shutDown: true}
  - {at: 11m 2s, start: {}}
  - {at: 12m, approve: [prod]}
  - {at: 30m, interrupt: {default: newest}}
  - at: 35m
    expect:
      history:
        nodes: {default-1: drift, default-2: drift, default-3: drift, default-4: rollout, default-7: interruption}
        turns: [started, approved, halted, halt-lifted, started, approved, finished]
        gaps: [[660, 662]]
        says: [image ami-x86-1 -> ami-good, '"at":"2026-01-05T09:10:00Z"', '"manager":"kubectl"', EC2 took the spot]
