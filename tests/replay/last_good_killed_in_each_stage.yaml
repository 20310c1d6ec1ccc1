version: 1
about: >-
  The process is killed in the boot check, after the canary has passed, and in the rollback. The change reaches one
  node, and no canary or changed hash is left.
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
  - {at: 2m 12s, start: {}}
  - {at: 2m 50s, start: {}}
  - {at: 4m 20s, start: {}}
  - {at: 4m 50s, start: {}}
  - {at: 5m 30s, start: {}}
  - {at: 6m 10s, start: {}}
  - {at: 6m 40s, start: {}}
  - {at: 14m, expect: {rollouts: {prod: {phase: Halted}}, nodes: {default: {ami-x86-1: 4}}, reached: 1}}
  - {at: 14m, classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}}
  - {at: 22m, expect: {rollouts: {prod: {phase: Idle}}, traces: 3}}
