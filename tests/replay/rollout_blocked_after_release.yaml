version: 1
about: >-
  A canary that is blocked only once it has its release loses that to another node.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {}}
    workloads: {db: {replicas: 1}}
    rollouts: {prod: {pools: [default], launches: Latest, steps: [{nodes: 1, soak: 2m}]}}
  - {at: 1m, workloads: {web: {replicas: 2}}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}, capacity: false}
  - {at: 2m 45s, expect: {released: [default-1]}, workloads: {db: {replicas: 1, doNotDisrupt: true}}, capacity: true}
  - {at: 7m 30s, expect: {nodes: {default: {ami-x86-1: 2, ami-x86-2: 1}}, exist: [NodeClaim/default-1]}}
