version: 1
about: >-
  While the leader is down, another replica keeps an edit from launches.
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
  - {at: 2m, gate: {answers: always}, stop: true}
  - {at: 3m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 3m 20s, workloads: {web: {replicas: 6, maxUnavailable: 1}}, interrupt: {default: oldest}}
  - {at: 6m, expect: {nodes: {default: {ami-x86-1: 6}}, reached: 0}}
