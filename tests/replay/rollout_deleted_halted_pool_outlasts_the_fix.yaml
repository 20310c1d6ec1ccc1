version: 1
about: >-
  The first pool halts, and the operator deletes it and fixes the class. The status said that a fix lifts the halt, so
  the second pool rolls.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {}}
    pools: {canary: {}}
    images: {ami-bad: {defect: podsCrashLoop}}
    workloads: {web: {replicas: 4}, probe: {pool: canary, replicas: 1}}
    rollouts: {prod: {pools: [canary, default], launches: Latest}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 10m, expect: {rollouts: {prod: {phase: Halted}}}}
  - {workloads: {probe: null}, delete: [NodePool/canary, NodeClaim/canary-2]}
  - {at: 15m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - {at: 4h, expect: {nodes: {default: {ami-x86-2: 4}}}}
