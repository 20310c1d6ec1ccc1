version: 1
about: >-
  An abort after the rollout has ended takes every node back to the copy before, with no edit. A revert then
  replaces nothing.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 4, maxUnavailable: 1}}
    rollouts:
      prod: {pools: [default], steps: [{nodes: 1, soak: 2m}, {nodes: "50%", soak: 2m}], halt: {initializeWithin: 2m}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - {at: 20m, expect: {rollouts: {prod: {phase: Idle}}, nodes: {default: {ami-x86-2: 4}}}}
  - {at: 20m, abort: {prod: latency is up}}
  - {at: 32m, expect: {rollouts: {prod: {phase: Halted, cause: latency is up, rollingBack: 0}}, nodes: {default: {ami-x86-1: 4}}, pods: {web: {Ready: 4}}}}
  - {at: 32m, classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}}
  - {at: 34m, expect: {rollouts: {prod: {phase: Idle, drifted: 0}}, newNodes: {default: 0}}}
