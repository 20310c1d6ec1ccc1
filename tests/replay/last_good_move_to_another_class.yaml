version: 1
about: >-
  A pool moves to a class that is bad. Its launches come from the copy of the old class and get the old pool hash,
  so moving back replaces nothing.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 4, maxUnavailable: 1}}
    images: {ami-bad: {defect: podsCrashLoop}}
    rollouts:
      prod: {pools: [default], steps: [{nodes: 1, soak: 2m}, {nodes: "50%", soak: 2m}], halt: {initializeWithin: 2m}}
  - {at: 1m, classes: {next: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 2m, pools: {default: {template: {spec: {nodeClassRef: {name: next}}}}}}
  - {at: 2m 20s, workloads: {web: {replicas: 6, maxUnavailable: 1}}, interrupt: {default: oldest}}
  - {at: 10m, expect: {rollouts: {prod: {phase: Halted}}, nodes: {default: {ami-x86-1: 6}}, reached: 1}}
  - {at: 10m, pools: {default: {template: {spec: {nodeClassRef: {name: default}}}}}}
  - {at: 12m, expect: {rollouts: {prod: {phase: Idle, drifted: 0}}, newNodes: {default: 0}}}
