version: 1
about: >-
  Every pod crash-loops after the rollout has ended, and so uses up its PDB. A fixed image replaces those nodes all
  the same.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    images: {ami-bad: {defect: podsCrashLoop, after: 100m}}
    workloads: {web: {replicas: 10, maxUnavailable: 1}}
    rollouts: {prod: {pools: [default], launches: Latest}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 4h, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - {at: 4h 30m, expect: {nodes: {default: {ami-x86-2: 10}}, pods: {web: {Ready: 10}}}}
