version: 1
about: >-
  A rollout is paused while no controller runs, and the next one only observes. The pool stays held.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    images: {ami-bad: {defect: podsCrashLoop}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 4}}
    rollouts: {prod: {pools: [default]}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 2m 20s, stop: true}
  - {at: 2m 30s, pause: [prod]}
  - {at: 3m, start: {config: {mode: "off", rollout: {mode: observe}}}}
  - {at: 20m, expect: {gated: [default], reached: 0}}
