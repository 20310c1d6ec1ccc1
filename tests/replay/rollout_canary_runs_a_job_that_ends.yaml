version: 1
about: >-
  The only new node came for a Job, which ends after a minute. The soak does not run on the empty node, so an image
  that fails after 8 minutes gets no further.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    images: {ami-bad: {defect: podsCrashLoop, after: 8m, workload: web}}
    workloads: {web: {replicas: 8}}
    rollouts: {prod: {pools: [default], launches: Latest, steps: [{nodes: 1, soak: 10m}]}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 2m 2s, workloads: {report: {kind: Job, replicas: 1, runsFor: 1m}}}
  - {at: 20m, expect: {rollouts: {prod: {phase: Halted, step: 1}}, nodes: {default: {ami-x86-1: 7, ami-bad: 1}}}}
