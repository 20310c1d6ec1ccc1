version: 1
about: >-
  Scale-ups in three pools crash-loop on an image that awaits approval. After the revert each pool is replacing its
  bad node within a minute.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    pools: {dev: {}, staging: {}}
    images: {ami-bad: {defect: podsCrashLoop}}
    workloads: {d: {pool: dev, replicas: 2}, s: {pool: staging, replicas: 2}, web: {replicas: 2}}
    rollouts: {prod: {pools: [dev, staging, default], launches: Latest, approval: {above: 0}}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 5m, workloads: {d: {pool: dev, replicas: 3}, s: {pool: staging, replicas: 3}, web: {replicas: 3}}}
  - {at: 10m, expect: {rollouts: {prod: {phase: Halted}}}, classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}}
  - {at: 11m, expect: {newNodes: {dev: 1, staging: 1, default: 1}}}
  - {at: 13m, expect: {rollouts: {prod: {phase: Idle, bad: {}}}}}
