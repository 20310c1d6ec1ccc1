version: 1
about: >-
  A node that never came up would stall its pool for good. Once it has drifted it is deleted, even if it is older than the
  NodeRollout.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - {classes: {default: {}}, images: {ami-bad: {defect: notReady}}, workloads: {web: {replicas: 3}}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 15m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - at: 16m
    expect: {nodes: {default: {ami-x86-1: 3, ami-bad: 1}}}
    rollouts: {prod: {pools: [default], launches: Latest, steps: [{nodes: 1, soak: 2m}]}}
  - {at: 30m, expect: {rolled: true, said: [BadClaimDeleted]}}
