version: 1
about: >-
  A node with do-not-disrupt is left when its pool's rollout ends, and the next pool rolls. The node stays released,
  and goes as soon as the annotation does.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    pools: {api: {}}
    workloads: {web: {replicas: 3}, api: {pool: api, replicas: 2}}
    rollouts: {prod: {pools: [default, api], launches: Latest, steps: [{nodes: 1, soak: 3m}]}}
  - {at: 1m, nodes: {default-1: {doNotDisrupt: true}}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - at: 40m
    expect: {rollouts: {prod: {phase: Idle, blocked: [default-1], progress: 4/5}}, nodes: {api: {ami-x86-2: 2}}}
    nodes: {default-1: {doNotDisrupt: false}}
  - {at: 47m, expect: {rollouts: {prod: {phase: Idle, progress: 5/5}}, nodes: {default: {ami-x86-2: 3}}, notSaid: [RolloutStarted]}}
