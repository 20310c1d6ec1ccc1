version: 1
about: >-
  With three pools and the default steps, an image fails only in the last pool, where its pod uses up a PDB. Within 3
  minutes of the revert that node is being replaced, although the earlier pools have to go back too.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    pools: {dev: {}, staging: {}}
    images: {ami-bad: {defect: podsCrashLoop, workload: web}}
    workloads: {d: {pool: dev, replicas: 3}, s: {pool: staging, replicas: 3}, web: {replicas: 6, maxUnavailable: 1}}
    rollouts: {prod: {pools: [dev, staging, default], launches: Latest}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - at: 3h
    expect: {rollouts: {prod: {phase: Halted, bad: {default-7: PodCrashLooping}}}, nodes: {dev: {ami-bad: 3}, staging: {ami-bad: 3}}}
    classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
  - {at: 3h 3m, expect: {nodes: {default: {ami-x86-1: 6}}, said: [deleted default-7]}}
  - {at: 3h 10m, expect: {rollouts: {prod: {phase: Idle}}, nodes: {dev: {ami-x86-1: 3}, staging: {ami-x86-1: 3}}, notSaid: [StepSoaked]}}
