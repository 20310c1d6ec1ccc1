version: 1
about: >-
  A subnet is added while the canary is failing. That drifts no node, and the canary is still what the pool launches.
  It stays under judgment, no second node is released, and the rollout halts on it.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {}}
    images: {ami-bad: {defect: podsUnready}}
    workloads: {web: {replicas: 6}}
    rollouts: {prod: {pools: [default], launches: Latest}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 8m, alter: {subnet-c: {tags: {karpenter.sh/discovery: demo}}}}
  - {at: 30m, expect: {rollouts: {prod: {phase: Halted}}, nodes: {default: {ami-x86-1: 5, ami-bad: 1}}}}
