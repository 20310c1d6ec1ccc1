version: 1
about: >-
  A subnet with no route is added, which drifts no node. The first scale-up into it halts the rollout, and taking the
  subnet away replaces that node.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    defects: {route: {when: {subnet: subnet-c}, defect: podsUnready}}
    workloads: {web: {replicas: 2}}
    rollouts: {prod: {pools: [default], launches: Latest}}
  - {at: 2m, alter: {subnet-c: {tags: {karpenter.sh/discovery: demo}}}}
  - {at: 10m, expect: {rollouts: {prod: {phase: Idle}}}, workloads: {web: {replicas: 5}}}
  - {at: 25m, expect: {rollouts: {prod: {phase: Halted}}}, alter: {subnet-c: {tags: {karpenter.sh/discovery: null}}}}
  - {at: 35m, expect: {rollouts: {prod: {phase: Idle, bad: {}}}, pods: {web: {Ready: 5}}}}
