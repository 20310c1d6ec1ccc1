version: 1
about: >-
  The bad node's failing pod uses up its PDB, so Karpenter can replace no node. After a fix nodeward deletes it.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {}}
    images: {ami-bad: {defect: podsCrashLoop}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 6, maxUnavailable: 1}}
    rollouts: {prod: {pools: [default], launches: Latest, steps: [{nodes: 1, soak: 2m}, {nodes: "25%", soak: 3m}], halt: {initializeWithin: 2m}}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 8m, expect: {rollouts: {prod: {phase: Halted}}}, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - {at: 60m, expect: {nodes: {default: {ami-x86-2: 6}}}}
