version: 1
about: >-
  One node flaps, one has a condition that is False, and one is Ready and never initializes. A healthy node can also
  break later, and recover.
starter: true
config: {mode: "off"}
stock: {}
steps:
  - classes: {default: {}}
    defects:
      kernel: {when: {claim: default-1}, defect: flaps, every: 10m, for: 6m}
      gpu: {when: {claim: default-2}, defect: nodeCondition}
      taint: {when: {claim: default-3}, defect: neverInitializes}
    workloads: {web: {replicas: 4, maxUnavailable: 4}}
  - at: 3m
    expect:
      pods: {web: {Ready: 3, Pending: 1}}
      shows:
        Node/node-default-2: {/status/conditions/1/type: AcceleratedHardwareReady, /status/conditions/1/status: "False"}
        Node/node-default-3: {/status/conditions/0/status: "True"}
      events: {DisruptionBlocked: {default-3: isn't initialized}}
    nodes: {default/newest: {becomes: {defect: notReady}}}
  - at: 5m
    expect:
      pods: {web: {Ready: 1, NotReady: 2, Pending: 1}}
      shows: {Node/node-default-1: {/status/conditions/0: {type: Ready, status: "False", lastTransitionTime: "2026-01-05T09:04:23Z"}}}
    nodes: {default-4: {becomes: {}}}
  - {at: 11m, expect: {pods: {web: {Ready: 3, Pending: 1}}}}
