version: 1
about: >-
  While history cannot be read nothing is released. A node whose spec it lacks is not adopted, and a misspelt field
  keeps the pool held.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {}}
    workloads: {web: {replicas: 2}}
    rollouts: {prod: {pools: [default], launches: Latest, steps: [{nodes: 1, soak: 1m}], ignore: {fields: [spec.tgas]}}}
  - {at: 2m, classes: {default: {tags: {team: a}}}}
  - at: 4m
    expect: {rollouts: {prod: {ready: False/InvalidSpec}}, held: {default: 2}, newNodes: {default: 0}}
    faults: [{action: list controllerrevisions, error: denied}]
    rollouts: {prod: {ignore: {fields: [spec.tags]}}}
  - at: 6m
    expect: {rollouts: {prod: {ready: False/CannotRead}}, held: {default: 2}, newNodes: {default: 0}}
    heal: true
  - {at: 15m, expect: {rollouts: {prod: {phase: Idle}}, newNodes: {default: 2}, notSaid: [NodesAdopted]}}
