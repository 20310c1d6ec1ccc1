version: 1
about: >-
  A pool is halted on an image, and its NodeRollout is deleted. An edit of the tags does not free it. A new NodeRollout
  stages the fix.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    images: {ami-bad: {defect: podsCrashLoop}, ami-fixed: {}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 4}}
    rollouts: {prod: {pools: [default]}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 12m, expect: {rollouts: {prod: {phase: Halted}}}, rollouts: {prod: null}}
  - {at: 15m, classes: {default: {tags: {team: a}}}}
  - {at: 25m, expect: {orphans: [default], reached: 1}, classes: {default: {amiSelectorTerms: [{id: ami-fixed}]}}}
  - {at: 30m, expect: {orphans: [default], held: {default: 4}}, rollouts: {prod: {pools: [default], steps: [{nodes: 1, soak: 1m}]}}}
  - {at: 50m, expect: {rollouts: {prod: {phase: Idle}}, nodes: {default: {ami-fixed: 4}}, reached: 1}}
