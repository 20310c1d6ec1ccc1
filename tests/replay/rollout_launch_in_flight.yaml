version: 1
about: >-
  A claim that is made just before a change and launched just after it gets the change, and is judged like any new node.
starter: true
config: {mode: "off", rollout: {mode: manage, interval: 1s}}
stock: {}
referee: {}
steps:
  - classes: {default: {}}
    images: {ami-bad: {defect: podsCrashLoop}}
    pools: {default: {disruption: {budgets: [{nodes: "0"}]}}}
    workloads: {web: {replicas: 2}}
    rollouts: {prod: {pools: [default], launches: Latest}}
  - {at: 1m 58s, workloads: {web: {replicas: 3}}}
  - {at: 2m 500ms, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 6m, expect: {rollouts: {prod: {phase: Halted, bad: {default-3: PodCrashLooping}}}}}
