version: 1
about: >-
  While nodeward is down, the class goes to another image and back, and a scale-up launches from that. The node proves
  nothing about the target, so the step does not end on it.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {}}
    images: {ami-bad: {defect: podsCrashLoop}}
    workloads: {web: {replicas: 4}}
    pools: {default: {disruption: {budgets: [{nodes: "0"}]}}}
    rollouts: {prod: {pools: [default], launches: Latest, steps: [{nodes: 1, soak: 2m}]}}
    gate: {answers: always}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 3m, stop: true, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - {at: 4m, workloads: {web: {replicas: 5}}}
  - {at: 5m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}, pools: {default: {disruption: {budgets: []}}}}
  - {at: 6m, start: {}}
  - {at: 15m, expect: {rollouts: {prod: {phase: Halted, step: 1}}, newNodes: {default: 1}, notSaid: [StepSoaked]}}
