version: 1
about: >-
  A crash-looping image halts, and the operator reverts it. The canary's pod uses up its PDB, so Karpenter cannot
  replace it. nodeward deletes it after 2 minutes, as it does after a fix.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    images: {ami-bad: {defect: podsCrashLoop}}
    workloads: {web: {replicas: 6, maxUnavailable: 1}}
    rollouts: {prod: {pools: [default], launches: Latest}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 8m, expect: {rollouts: {prod: {phase: Halted}}}, classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}}
  - {at: 2h, expect: {nodes: {default: {ami-x86-1: 6}}, rollouts: {prod: {phase: Idle}}}}
