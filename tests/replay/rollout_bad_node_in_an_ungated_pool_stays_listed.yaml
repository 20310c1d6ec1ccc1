version: 1
about: >-
  The bad canary is in a pool with no NodeRollout, where its PDB keeps it after the revert. nodeward leaves that pool
  alone, and goes on listing the node.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    pools: {spot: {weight: 50}}
    noCapacity: [spot]
    images: {ami-bad: {defect: podsCrashLoop}}
    workloads: {web: {pools: [spot, default], replicas: 5, maxUnavailable: 1}}
    rollouts: {prod: {pools: [default], launches: Latest}}
  - {at: 5m, noCapacity: []}
  - {at: 10m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 30m, classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}}
  - {at: 1h, expect: {rollouts: {prod: {bad: {spot-6: PodCrashLooping}}}, notSaid: [BadClaimDeleted]}}
