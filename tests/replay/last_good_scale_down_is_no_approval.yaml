version: 1
about: >-
  A pool that shrinks below the threshold, and then empties, goes on waiting for its approval.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {consolidates: true}
referee: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 4}}
    images: {ami-bad: {defect: podsCrashLoop}}
    rollouts:
      prod: {pools: [default], steps: [{nodes: 1, soak: 2m}, {nodes: "50%", soak: 2m}], halt: {initializeWithin: 2m}, approval: {above: 3}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 3m, workloads: {web: {replicas: 2}}}
  - {at: 8m, expect: {rollouts: {prod: {phase: AwaitingApproval}}}}
  - {at: 8m, workloads: {web: {replicas: 0}}}
  - {at: 14m, expect: {rollouts: {prod: {phase: AwaitingApproval}}, claims: []}}
  - {at: 14m, workloads: {web: {replicas: 3}}}
  - {at: 16m, expect: {nodes: {default: {ami-x86-1: 3}}, notSaid: [CanaryCreated]}}
