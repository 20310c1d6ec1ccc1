version: 1
about: >-
  A security group that breaks pods reaches one node, which is rolled back.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 4, maxUnavailable: 1}}
    defects: {rules: {defect: podsUnready, when: {securityGroup: sg-other}}}
    rollouts:
      prod: {pools: [default], steps: [{nodes: 1, soak: 2m}, {nodes: "50%", soak: 2m}], halt: {initializeWithin: 2m}}
  - {at: 2m, alter: {sg-other: {tags: {karpenter.sh/discovery: demo}}}}
  - {at: 3m 30s, workloads: {web: {replicas: 6, maxUnavailable: 1}}, interrupt: {default: oldest}}
  - {at: 13m, expect: {rollouts: {prod: {phase: Halted}}, reached: 1, pods: {web: {Ready: 6}}}}
