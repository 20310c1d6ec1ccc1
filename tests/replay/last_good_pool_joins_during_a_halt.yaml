version: 1
about: >-
  An empty pool that is added during a halt launches from the good copy of its class.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}, batch: {}}
    workloads: {web: {replicas: 4, maxUnavailable: 1}}
    images: {ami-bad: {defect: neverRegisters}}
    rollouts:
      prod: {pools: [default], steps: [{nodes: 1, soak: 2m}, {nodes: "50%", soak: 2m}], halt: {initializeWithin: 2m}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 8m, rollouts: {prod: {pools: [default, batch]}}}
  - {at: 10m, workloads: {jobs: {replicas: 2, pool: batch}}}
  - {at: 12m, expect: {rollouts: {prod: {unprotected: ""}}, nodes: {batch: {ami-x86-1: 2}}}}
