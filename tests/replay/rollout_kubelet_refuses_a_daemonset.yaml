version: 1
about: >-
  The new kubelet refuses the pod of one DaemonSet, whose controller deletes each Failed pod before it makes the next.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    images: {ami-bad: {defect: podsRefused, reason: AppArmor, workload: agent}}
    workloads: {web: {replicas: 4}, agent: {kind: DaemonSet}}
    rollouts: {prod: {pools: [default], launches: Latest}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 15m, expect: {rollouts: {prod: {phase: Halted, bad: {default-5: PodRefused}}}, newNodes: {default: 1}, notSaid: [StepSoaked]}}
