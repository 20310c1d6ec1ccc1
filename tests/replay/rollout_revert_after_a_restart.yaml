version: 1
about: >-
  A change is reverted while nodeward is down. The nodes that were there before it are not judged for that, and they still
  excuse the workload that was failing on them.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {}}
    workloads: {web: {replicas: 2}, agent: {daemon: true, crashLoops: true}}
    rollouts: {prod: {pools: [default], launches: Latest, steps: [{nodes: 1, soak: 2m}], approval: {above: 1}}}
  - {at: 3m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - {at: 4m, workloads: {web: {replicas: 3}}}
  - {at: 5m, stop: true, classes: {default: {amiSelectorTerms: [{alias: al2023@latest}]}}}
  - {at: 6m, start: {}}
  - {at: 15m, expect: {rolled: true, nodes: {default: {ami-x86-1: 3}}, notSaid: [BadNode]}}
