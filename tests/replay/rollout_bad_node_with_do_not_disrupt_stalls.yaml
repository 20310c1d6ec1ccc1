version: 1
about: >-
  The crash-looping canary uses up its PDB, and a person has given its Node do-not-disrupt. After the revert it stays,
  is still listed as bad, and the rollout stalls. It goes once the annotation does.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    images: {ami-bad: {defect: podsCrashLoop}}
    workloads: {web: {replicas: 4, maxUnavailable: 1}}
    rollouts: {prod: {pools: [default], launches: Latest, progressDeadline: 20m}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 8m, nodes: {default-5: {doNotDisrupt: true}}, classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}}
  - at: 30m
    expect: {rollouts: {prod: {stalled: BlockedNodes, bad: {default-5: PodCrashLooping}, blocked: [default-5]}}, notSaid: [BadClaimDeleted]}
    nodes: {default-5: {doNotDisrupt: false}}
  - {at: 35m, expect: {rollouts: {prod: {phase: Idle, stalled: ""}}, nodes: {default: {ami-x86-1: 4}}}}
