version: 1
about: >-
  A subnet that drifts no node needs only the boot check, and no approval. A bad one halts, and launches stay out of
  it.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 4, maxUnavailable: 1}}
    defects: {routes: {defect: notReady, when: {subnet: subnet-c}}}
    rollouts:
      prod: {pools: [default], steps: [{nodes: 1, soak: 2m}, {nodes: "50%", soak: 2m}], halt: {initializeWithin: 2m}, approval: {above: 0}}
  - {at: 2m, alter: {subnet-c: {tags: {karpenter.sh/discovery: demo}}}}
  - {at: 3m 30s, workloads: {web: {replicas: 7}}}
  - {at: 9m, expect: {rollouts: {prod: {phase: Halted}}, reached: 0, pods: {web: {Ready: 7}}}}
  - {at: 9m, defects: {routes: null}, resume: [prod]}
  - {at: 13m, expect: {rollouts: {prod: {phase: Idle, redirected: false, canaries: 0}}, nodes: {default: {ami-x86-1: 7}}}}
