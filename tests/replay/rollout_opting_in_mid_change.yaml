version: 1
about: >-
  A pool opts in when it has drifted, and the change is reverted before the marks have been counted. Its nodes are older than
  all that, and are not blamed for the workload that has always failed on them.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {}}
    workloads: {web: {replicas: 2}, agent: {daemon: true, crashLoops: true}}
    pools: {default: {disruption: {budgets: [{nodes: "0"}]}}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - {at: 3m, rollouts: {prod: {pools: [default], launches: Latest}}}
  - {at: 3m 2s, classes: {default: {amiSelectorTerms: [{alias: al2023@latest}]}}}
  - {at: 5m, expect: {rolled: true, notSaid: [BadNode]}}
