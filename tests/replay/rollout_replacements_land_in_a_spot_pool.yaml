version: 1
about: >-
  The pods can run in two pools, and Karpenter now prefers the one that has no NodeRollout. The replacement there is
  the canary, and a crash-looping image reaches one node.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    pools: {spot: {weight: 50}}
    noCapacity: [spot]
    images: {ami-bad: {defect: podsCrashLoop}}
    workloads: {web: {pools: [spot, default], replicas: 5}}
    rollouts: {prod: {pools: [default], launches: Latest}}
  - {at: 5m, noCapacity: []}
  - {at: 10m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 30m, expect: {rollouts: {prod: {phase: Halted, bad: {spot-6: PodCrashLooping}}}, nodes: {default: {ami-x86-1: 4}, spot: {ami-bad: 1}}}}
