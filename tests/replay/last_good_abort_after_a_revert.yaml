version: 1
about: >-
  Once a change has been reverted, an abort finds nothing to call bad.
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
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - {at: 20m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 28m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - {at: 30m, abort: {prod: late}}
  - {at: 40m, expect: {rollouts: {prod: {phase: Idle}}, nodes: {default: {ami-x86-2: 4}}, notSaid: [Aborted]}}
