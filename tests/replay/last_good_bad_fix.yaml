version: 1
about: >-
  The fix for a change that fails late cannot boot. The halt rolls back the failing nodes of the first change too.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 6}}
    images: {ami-bad: {defect: podsCrashLoop, after: 7m}, ami-dead: {defect: neverRegisters}}
    rollouts:
      prod: {pools: [default], steps: [{nodes: 1, soak: 2m}, {nodes: "50%", soak: 2m}], halt: {initializeWithin: 2m}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 8m, classes: {default: {amiSelectorTerms: [{id: ami-dead}]}}}
  - {at: 25m, expect: {rollouts: {prod: {phase: Halted}}, nodes: {default: {ami-x86-1: 6}}, pods: {web: {Ready: 6}}}}
