version: 1
about: >-
  A bad image comes while a new security group is in its last soak. The nodes that have only the group are not
  rolled back.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 4}}
    images: {ami-bad: {defect: podsCrashLoop}}
    rollouts:
      prod: {pools: [default], steps: [{nodes: 1, soak: 2m}, {nodes: "50%", soak: 2m}], halt: {initializeWithin: 2m}}
  - {at: 2m, classes: {default: {securityGroupSelectorTerms: [{id: sg-other}]}}}
  - {at: 11m, expect: {rollouts: {prod: {step: 3, soaking: true}}}}
  - {at: 11m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 20m, expect: {rollouts: {prod: {phase: Halted}}, nodes: {default: {ami-x86-1: 4}}, reached: 1, newNodes: {default: 1}}}
