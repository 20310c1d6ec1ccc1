version: 1
about: >-
  EC2 refuses every launch of the change. Each canary is deleted after 30 seconds, so that Karpenter goes on
  provisioning, and the third halts the rollout.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 4, maxUnavailable: 1}}
    images: {ami-bad: {defect: launchFails, reason: InvalidAMIID}}
    rollouts:
      prod: {pools: [default], steps: [{nodes: 1, soak: 2m}, {nodes: "50%", soak: 2m}], halt: {initializeWithin: 2m}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 2m 20s, workloads: {web: {replicas: 6, maxUnavailable: 1}}, interrupt: {default: oldest}}
  - {at: 7m, expect: {rollouts: {prod: {phase: Halted, cause: "2 canaries before it: InvalidAMIID"}}, nodes: {default: {ami-x86-1: 6}}, pods: {web: {Ready: 6}}}}
