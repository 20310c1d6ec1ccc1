version: 1
about: >-
  Ignored edits of a class and a pool replace no node, across a restart and in mid-rollout. With one more field, all go.
starter: true
config: {mode: observe, rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 4}}
    rollouts:
      prod:
        pools: [default]
        launches: Latest
        steps: [{nodes: 1, soak: 4m}]
        ignore: {fields: [spec.tags, spec.template.metadata.labels.team]}
  - {at: 2m, classes: {default: {tags: {team: a}}}}
  - {at: 2m2s, start: {}, pools: {default: {template: {metadata: {labels: {team: a}}}}}}
  - at: 5m
    expect: {rolled: true, newNodes: {default: 0}, said: [NodesAdopted], notSaid: [RolloutStarted]}
    classes: {default: {tags: {team: b}, detailedMonitoring: true}}
  - at: 7m
    expect: {rollouts: {prod: {step: 1, total: 4, soaking: true}}, newNodes: {default: 1}, notSaid: [NodesAdopted]}
    classes: {default: {tags: {team: c}}}
  - at: 8m
    expect: {rollouts: {prod: {step: 1, total: 4, new: 1, soaking: true}}, newNodes: {default: 0}, said: [adopted 1]}
  - {at: 20m, expect: {rolled: true, newNodes: {default: 3}}}
