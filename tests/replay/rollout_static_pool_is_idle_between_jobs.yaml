version: 1
about: >-
  A static pool runs Jobs every two hours. Its empty nodes serve no soak, so a bad image reaches one node.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    images: {ami-bad: {defect: podsCrashLoop}}
    pools: {default: {replicas: 8}}
    workloads: {cron: {kind: Job, replicas: 8, every: 2h, runsFor: 5m, restartPolicy: OnFailure}}
    rollouts: {prod: {pools: [default], launches: Latest}}
  - {at: 10m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 2h 30m, expect: {rollouts: {prod: {phase: Halted}}, nodes: {default: {ami-x86-1: 7, ami-bad: 1}}}}
