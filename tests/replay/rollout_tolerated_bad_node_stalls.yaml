version: 1
about: >-
  With badNodes: 2, the first bad node's pod uses up the PDB, so no second node can go. The rollout halts, and does not
  stay Progressing for good.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {}}
    images: {ami-bad: {defect: podsCrashLoop}}
    workloads: {web: {replicas: 6, maxUnavailable: 1}}
    rollouts: {prod: {pools: [default], launches: Latest, halt: {badNodes: 2}}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 2h, expect: {rollouts: {prod: {phase: Halted}}}}
