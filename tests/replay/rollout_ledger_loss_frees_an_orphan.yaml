version: 1
about: >-
  A halted pool's NodeRollout is gone, and then the ledger is deleted too. The webhook entry shows that the pool was
  held, so it stays held.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {}}
    images: {ami-bad: {defect: podsCrashLoop}}
    workloads: {web: {replicas: 6}}
    rollouts: {prod: {pools: [default], launches: Latest}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 10m, expect: {rollouts: {prod: {phase: Halted}}}, rollouts: {prod: null}}
  - {at: 20m, ledger: {}}
  - {at: 40m, expect: {nodes: {default: {ami-x86-1: 5, ami-bad: 1}}}}
