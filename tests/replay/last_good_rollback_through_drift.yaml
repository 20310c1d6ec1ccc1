version: 1
about: >-
  With no PDB in the way, Karpenter itself replaces the bad node from the copy. A resume tries the change again from
  its boot check, and a revert then replaces nothing.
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
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 9m, expect: {rollouts: {prod: {phase: Halted}}, nodes: {default: {ami-x86-1: 4}}, reached: 1, notSaid: [BadClaimDeleted]}}
  - {at: 9m, resume: [prod]}
  - {at: 10m, expect: {rollouts: {prod: {waitingReason: BootCheck}}}}
  - {at: 17m, expect: {rollouts: {prod: {phase: Halted}}, nodes: {default: {ami-x86-1: 4}}, reached: 2}}
  - {at: 17m, classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}}
  - {at: 18m, expect: {rollouts: {prod: {phase: Idle, drifted: 0, redirected: false}}, newNodes: {default: 0}}}
  - {at: 25m, expect: {copies: 1, traces: 3}}
