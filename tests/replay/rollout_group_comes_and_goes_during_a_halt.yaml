version: 1
about: >-
  A security group is added to the class and taken away again while the rollout is halted on an image. Neither lifts
  the halt.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    images: {ami-bad: {defect: podsCrashLoop}}
    workloads: {web: {replicas: 4}}
    rollouts: {prod: {pools: [default], launches: Latest}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 8m, alter: {sg-other: {tags: {karpenter.sh/discovery: demo}}}}
  - {at: 16m, alter: {sg-other: {tags: {karpenter.sh/discovery: null}}}}
  - {at: 25m, expect: {rollouts: {prod: {phase: Halted}}, newNodes: {default: 1}, notSaid: [HaltLifted]}}
