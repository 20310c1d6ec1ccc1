version: 1
about: >-
  A fix comes before the failing canary has its verdict. The canary is the first node to be replaced, as it would be
  after a halt, and not the last.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {}}
    images: {ami-bad: {defect: podsUnready}}
    workloads: {web: {replicas: 10}}
    rollouts: {prod: {pools: [default], launches: Latest}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 8m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - {at: 22m, expect: {nodes: {default: {ami-x86-1: 9, ami-x86-2: 1}}}}
