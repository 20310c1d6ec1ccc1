version: 1
about: >-
  A scale-up crash-loops while the rollout is paused. It is judged all the same.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    images: {ami-bad: {defect: podsCrashLoop}}
    workloads: {web: {replicas: 4}}
    rollouts: {prod: {pools: [default], launches: Latest}}
  - {at: 1m, pause: [prod]}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 5m, workloads: {web: {replicas: 5}}}
  - {at: 10m, expect: {rollouts: {prod: {phase: Halted, bad: {default-5: PodCrashLooping}}}}}
