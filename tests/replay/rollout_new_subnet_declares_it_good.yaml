version: 1
about: >-
  The only node of the first pool has just been replaced, and its pod is not Ready, when a subnet is added. The pool is
  not done: the rollout halts on that node, and the second pool gets nothing.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {}}
    pools: {canary: {}}
    images: {ami-bad: {defect: podsUnready}}
    workloads: {web: {replicas: 4}, probe: {pool: canary, replicas: 1}}
    rollouts: {prod: {pools: [canary, default], launches: Latest}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 8m, alter: {subnet-c: {tags: {karpenter.sh/discovery: demo}}}}
  - {at: 30m, expect: {rollouts: {prod: {phase: Halted, pool: canary}}, nodes: {default: {ami-x86-1: 4}}}}
