version: 1
about: >-
  userData that crashes a DaemonSet reaches no workload, although the Node is Ready.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 4, maxUnavailable: 1}, agent: {kind: DaemonSet}}
    defects: {agent: {defect: podsCrashLoop, workload: agent, when: {class: {userData: bad}}}}
    rollouts:
      prod: {pools: [default], steps: [{nodes: 1, soak: 2m}, {nodes: "50%", soak: 2m}], halt: {initializeWithin: 2m}}
  - {at: 2m, classes: {default: {userData: bad}}}
  - {at: 2m 20s, workloads: {web: {replicas: 6, maxUnavailable: 1}}, interrupt: {default: oldest}}
  - {at: 8m, expect: {rollouts: {prod: {phase: Halted, cause: CrashLoopBackOff, change: "kubectl edited EC2NodeClass/default at 2026-01-05T09:02:00Z: spec.userData"}}, reached: 0, pods: {web: {Ready: 6}}}}
