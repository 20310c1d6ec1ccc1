version: 1
about: >-
  On the new image every pod of a Job exits with an error, and the Job makes a new one each time. The image gets no
  further than the canary.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {podsPerNode: 2}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    images: {ami-bad: {defect: podsCrashLoop, workload: job}}
    workloads: {web: {replicas: 10}, job: {kind: Job, replicas: 10, every: 10m, runsFor: 9m}}
    rollouts: {prod: {pools: [default], launches: Latest}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 1h 30m, expect: {rollouts: {prod: {step: 1}}, nodes: {default: {ami-x86-1: 9, ami-bad: 1}}, notSaid: [StepSoaked]}}
