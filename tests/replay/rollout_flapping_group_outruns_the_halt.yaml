version: 1
about: >-
  An image leaves pods unready, while two tools fight over a security group's tag every 8 minutes. The image is the
  same throughout, so the failing canary still counts: no second node is released while it fails, and the rollout halts.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {}}
    images: {ami-bad: {defect: podsUnready}}
    workloads: {web: {replicas: 6}}
    rollouts: {prod: {pools: [default], launches: Latest}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 10m, alter: {sg-other: {tags: {karpenter.sh/discovery: demo}}}}
  - {at: 18m, alter: {sg-other: {tags: {karpenter.sh/discovery: null}}}}
  - {at: 26m, alter: {sg-other: {tags: {karpenter.sh/discovery: demo}}}}
  - {at: 34m, alter: {sg-other: {tags: {karpenter.sh/discovery: null}}}}
  - {at: 42m, alter: {sg-other: {tags: {karpenter.sh/discovery: demo}}}}
  - {at: 50m, alter: {sg-other: {tags: {karpenter.sh/discovery: null}}}}
  - {at: 58m, expect: {rollouts: {prod: {phase: Halted}}, nodes: {default: {ami-x86-1: 5, ami-bad: 1}}}}
