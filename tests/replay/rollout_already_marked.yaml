version: 1
about: >-
  Claims that were marked before their pool opted in are held too.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {}}
    pools: {default: {disruption: {budgets: [{nodes: "0"}]}}}
    workloads: {web: {replicas: 4}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - {at: 3m, expect: {held: {default: 0}}, rollouts: {prod: {pools: [default], launches: Latest}}}
  - {at: 3m 30s, pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}}
  - {at: 10m, expect: {newNodes: {default: 1}, held: {default: 3}}}
