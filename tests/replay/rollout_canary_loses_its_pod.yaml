version: 1
about: >-
  A scale-down takes the canary's only pod a minute into the soak. A node that runs nothing proves nothing, so the
  second step does not begin on its word, and the image, which fails after 5 minutes, reaches one node.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    images: {ami-bad: {defect: podsCrashLoop, after: 5m}}
    workloads: {web: {replicas: 20}}
    rollouts: {prod: {pools: [default], launches: Latest}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 4m 30s, workloads: {web: {replicas: 19}}}
  - {at: 1h, expect: {rollouts: {prod: {phase: Halted}}, newNodes: {default: 1}}}
