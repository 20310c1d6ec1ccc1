version: 1
about: >-
  The canary is NotReady for 6 minutes in every 10, as with a kernel that hangs and reboots. It has not stayed well, so
  the second step does not begin.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {}}
    workloads: {web: {replicas: 8}}
    rollouts: {prod: {pools: [default], launches: Latest}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - {at: 6m, seen: {nodes: {node-default-9: {status: {conditions: [{type: Ready, status: "False", lastTransitionTime: "2026-01-05T09:06:00Z"}]}}}}}
  - {at: 12m, seen: {nodes: {node-default-9: {status: {conditions: [{type: Ready, status: "True", lastTransitionTime: "2026-01-05T09:12:00Z"}]}}}}}
  - {at: 16m, seen: {nodes: {node-default-9: {status: {conditions: [{type: Ready, status: "False", lastTransitionTime: "2026-01-05T09:16:00Z"}]}}}}}
  - {at: 22m, seen: {nodes: {node-default-9: {status: {conditions: [{type: Ready, status: "True", lastTransitionTime: "2026-01-05T09:22:00Z"}]}}}}}
  - {at: 26m, seen: {nodes: {node-default-9: {status: {conditions: [{type: Ready, status: "False", lastTransitionTime: "2026-01-05T09:26:00Z"}]}}}}}
  - {at: 32m, seen: {nodes: {node-default-9: {status: {conditions: [{type: Ready, status: "True", lastTransitionTime: "2026-01-05T09:32:00Z"}]}}}}}
  - {at: 36m, seen: {nodes: {node-default-9: {status: {conditions: [{type: Ready, status: "False", lastTransitionTime: "2026-01-05T09:36:00Z"}]}}}}}
  - {at: 42m, seen: {nodes: {node-default-9: {status: {conditions: [{type: Ready, status: "True", lastTransitionTime: "2026-01-05T09:42:00Z"}]}}}}}
  - {at: 46m, expect: {notSaid: [StepSoaked], newNodes: {default: 1}}}
