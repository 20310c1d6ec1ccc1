version: 1
about: >-
  The first pool has no node at the moment of a change, and gets some a minute later, which crash-loop. A bad node that
  came from a scale-up counts, so the rollout, which is still under way in the second pool, halts.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - images: {ami-arm-2: {defect: podsCrashLoop}}
    classes: {default: {amiSelectorTerms: [{id: ami-x86-1}, {id: ami-arm-1}]}}
    pools: {batch: {template: {spec: {requirements: [{key: kubernetes.io/arch, operator: In, values: [arm64]}]}}}}
    workloads: {web: {replicas: 4}}
    rollouts: {prod: {pools: [batch, default], launches: Latest}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}, {id: ami-arm-2}]}}}
  - {at: 3m, workloads: {jobs: {pool: batch, replicas: 3}}}
  - {at: 2h, expect: {rollouts: {prod: {phase: Halted, pool: batch}}}}
