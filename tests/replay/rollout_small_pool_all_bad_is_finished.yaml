version: 1
about: >-
  With badNodes: 3, both nodes of the first pool turn out bad. No node has stayed well, so that pool is not done, and
  the second gets nothing.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {}}
    pools: {canary: {}}
    images: {ami-bad: {defect: podsCrashLoop}}
    workloads: {web: {replicas: 6}, probe: {pool: canary, replicas: 2}}
    rollouts: {prod: {pools: [canary, default], launches: Latest}}
  - {rollouts: {prod: {halt: {badNodes: 3}}}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 1h, expect: {notSaid: [RolloutFinished], nodes: {default: {ami-x86-1: 6}}}}
