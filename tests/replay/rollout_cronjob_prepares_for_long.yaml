version: 1
about: >-
  A CronJob's pods spend 12 minutes in an init container, on new nodes as on old ones. That halts nothing.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {podsPerNode: 2}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    workloads: {web: {replicas: 3}, report: {kind: Job, replicas: 3, every: 20m, initFor: 12m, runsFor: 5m}}
    rollouts: {prod: {pools: [default], launches: Latest}}
  - {at: 15m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - {at: 2h, expect: {rollouts: {prod: {phase: Idle}}, nodes: {default: {ami-x86-2: 3}}, notSaid: [BadNode]}}
