version: 1
about: >-
  A single pod has been crash-looping for an hour before the change, on a node that is not among the next to go. A spot
  interruption moves it to a new node during the first soak. It was failing before the change, and halts nothing.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {}}
    workloads: {web: {replicas: 30}}
    rollouts: {prod: {pools: [default], launches: Latest}}
  - {at: 2m, workloads: {forgotten: {replicas: 1, crashLoops: true}}}
  - {at: 1h, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - {at: 1h 10m, delete: [NodeClaim/default-31]}
  - {at: 5h, expect: {rollouts: {prod: {phase: Idle}}, notSaid: [Halted]}}
