version: 1
about: >-
  An image leaves pods unready, and the operator pushes a fix before the canary's 10 minutes are up. The canary's pod
  uses up the PDB. The canary is cleared all the same, as it would be after a halt, and the fix reaches every node.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {}}
    images: {ami-bad: {defect: podsUnready}}
    workloads: {web: {replicas: 6, maxUnavailable: 1}}
    rollouts: {prod: {pools: [default], launches: Latest}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 8m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - {at: 3h, expect: {nodes: {default: {ami-x86-2: 6}}, rollouts: {prod: {phase: Idle}}}}
