version: 1
about: >-
  A halted pool's NodeRollout is pruned. A subnet is then added, which fixes nothing and leaves the bad image in the
  class. The pool stays held.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {}}
    images: {ami-bad: {defect: podsCrashLoop}}
    workloads: {web: {replicas: 6}}
    rollouts: {prod: {pools: [default], launches: Latest}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 10m, expect: {rollouts: {prod: {phase: Halted}}}, rollouts: {prod: null}}
  - {at: 20m, alter: {subnet-c: {tags: {karpenter.sh/discovery: demo}}}}
  - {at: 40m, expect: {nodes: {default: {ami-x86-1: 5, ami-bad: 1}}}}
