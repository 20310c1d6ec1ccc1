version: 1
about: >-
  Crashes of the manager, new leaders and a replaced NodeRollout release no extra node and shorten no soak. The gate
  holds while only the leader is down.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 4}}
    rollouts: {prod: {pools: [default], launches: Latest, steps: [{nodes: 1, soak: 10m}], halt: {initializeWithin: 2m}}}
    gate: {answers: always}
  - {at: 1m 50s, stop: true}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - {at: 2m 30s, expect: {held: {default: 4}}, start: {}}
  - {at: 2m 50s, start: {}}
  - {at: 3m, replace: [prod]}
  - {at: 4m, sabotage: {rollout: panic}}
  - {at: 5m, sabotage: {rollout: stop}}
  - {at: 6m, sabotage: {rollout: hang}}
  - {at: 7m, sabotage: {rollout: stall}}
  - {at: 15m, expect: {rollouts: {prod: {step: 1, soaking: true}}, newNodes: {default: 1}, restarts: {rollout: 4}}}
  - {at: 35m, expect: {rolled: true}}
