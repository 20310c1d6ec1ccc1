version: 1
about: >-
  A pool loses a drifted node every few seconds. Their successors are judged all the same.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {}}
    images: {ami-bad: {defect: podsCrashLoop}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 60}}
    rollouts: {prod: {pools: [default], launches: Latest, steps: [{nodes: 1, soak: 2m}, {nodes: "25%", soak: 3m}], halt: {initializeWithin: 2m}}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 128s, interrupt: {default: oldest}}
  - {at: 137s, interrupt: {default: oldest}}
  - {at: 146s, interrupt: {default: oldest}}
  - {at: 155s, interrupt: {default: oldest}}
  - {at: 164s, interrupt: {default: oldest}}
  - {at: 173s, interrupt: {default: oldest}}
  - {at: 182s, interrupt: {default: oldest}}
  - {at: 191s, interrupt: {default: oldest}}
  - {at: 200s, interrupt: {default: oldest}}
  - {at: 209s, interrupt: {default: oldest}}
  - {at: 218s, interrupt: {default: oldest}}
  - {at: 227s, interrupt: {default: oldest}}
  - {at: 236s, interrupt: {default: oldest}}
  - {at: 245s, interrupt: {default: oldest}}
  - {at: 254s, interrupt: {default: oldest}}
  - {at: 263s, interrupt: {default: oldest}}
  - {at: 272s, interrupt: {default: oldest}}
  - {at: 281s, interrupt: {default: oldest}}
  - {at: 290s, interrupt: {default: oldest}}
  - {at: 299s, interrupt: {default: oldest}}
  - {at: 308s, interrupt: {default: oldest}}
  - {at: 317s, interrupt: {default: oldest}}
  - {at: 326s, interrupt: {default: oldest}}
  - {at: 335s, interrupt: {default: oldest}}
  - {at: 344s, interrupt: {default: oldest}}
  - {at: 353s, interrupt: {default: oldest}}
  - {at: 362s, interrupt: {default: oldest}}
  - {at: 371s, interrupt: {default: oldest}}
  - {at: 380s, interrupt: {default: oldest}}
  - {at: 389s, interrupt: {default: oldest}}
  - {at: 398s, interrupt: {default: oldest}}
  - {at: 407s, interrupt: {default: oldest}}
  - {at: 416s, interrupt: {default: oldest}}
  - {at: 425s, interrupt: {default: oldest}}
  - {at: 434s, interrupt: {default: oldest}}
  - {at: 443s, interrupt: {default: oldest}}
  - {at: 452s, interrupt: {default: oldest}}
  - {at: 461s, interrupt: {default: oldest}}
  - {at: 470s, interrupt: {default: oldest}}
  - {at: 479s, interrupt: {default: oldest}}
  - {at: 481s, expect: {rollouts: {prod: {phase: Halted}}}}
