version: 1
about: >-
  Neither an edit of what is ignored, nor an ignored edit, is a new target. So neither lifts a halt.
starter: true
config: {mode: observe, rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {tags: {team: a}}}
    images: {ami-bad: {defect: podsCrashLoop}}
    workloads: {web: {replicas: 3}}
    rollouts: {prod: {pools: [default], launches: Latest}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - at: 8m
    expect: {rollouts: {prod: {phase: Halted}}, newNodes: {default: 1}}
    rollouts: {prod: {ignore: {fields: [spec.tags]}}}
  - {at: 9m, classes: {default: {tags: {team: b}}}}
  - {at: 15m, expect: {rollouts: {prod: {phase: Halted}}, newNodes: {default: 0}, notSaid: [HaltLifted]}}
