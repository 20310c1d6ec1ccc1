version: 1
about: >-
  New userData shuts each instance down a minute after its launch. The third halts the rollout, and a revert ends it.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    defects: {boot: {when: {class: {userData: shutdown}}, defect: diesAtLaunch, after: 1m}}
    workloads: {web: {replicas: 4}}
    rollouts: {prod: {pools: [default], launches: Latest}}
  - {at: 2m, classes: {default: {userData: shutdown}}}
  - {at: 12m, expect: {rollouts: {prod: {phase: Halted, cause: removed before they initialized}}}, classes: {default: {userData: null}}}
  - {at: 15m, expect: {rollouts: {prod: {phase: Idle}}, nodes: {default: {ami-x86-1: 4}}}}
