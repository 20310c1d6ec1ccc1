version: 1
about: >-
  In observe, a halted pool stays held when the webhook entries are wiped, when their configuration is made again
  before Karpenter next looks at the nodes, and when the ledger is deleted.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    images: {ami-bad: {defect: podsCrashLoop}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 4}}
    rollouts: {prod: {pools: [default]}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 12m, expect: {rollouts: {prod: {phase: Halted}}}, start: {config: {mode: "off", rollout: {mode: observe}}}}
  - {at: 15m, gate: {entries: {}}}
  - {at: 23m, expect: {gated: [default], reached: 1}, gate: {installed: false}}
  - {at: 23m 5s, gate: {installed: true}}
  - {at: 30m, expect: {gated: [default], reached: 1}, ledger: {}}
  - {at: 40m, expect: {gated: [default], orphans: [default], reached: 1}, resume: [prod]}
  - {at: 45m, expect: {gated: [], orphans: []}}
