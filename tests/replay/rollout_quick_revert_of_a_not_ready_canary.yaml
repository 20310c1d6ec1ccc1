version: 1
about: >-
  The change is reverted before the NotReady canary has its verdict. The canary uses up the pool's budget, and is
  deleted once it has.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    images: {ami-bad: {defect: notReady, after: 2m}}
    workloads: {web: {replicas: 4}}
    rollouts: {prod: {pools: [default], launches: Latest}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 7m, classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}}
  - {at: 20m, expect: {rollouts: {prod: {phase: Idle}}, nodes: {default: {ami-x86-1: 4}}, notSaid: [Halted]}}
