version: 1
about: >-
  The NodeRollout of a pool that awaits approval is pruned. The pool stays held until the change is reverted.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    workloads: {web: {replicas: 4}}
    rollouts: {prod: {pools: [default], launches: Latest, approval: {above: 0}}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - {at: 5m, rollouts: {prod: null}}
  - {at: 15m, expect: {orphans: [default], held: {default: 4}}, classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}}
  - {at: 17m, expect: {traces: 0, newNodes: {default: 0}}}
