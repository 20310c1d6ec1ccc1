version: 1
about: >-
  A node with a scanner's group stays, and one with any other goes. So does the first, once it has another cause.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {}}
    workloads: {web: {replicas: 3}}
    rollouts: {prod: {pools: [default], launches: Latest, steps: [{nodes: 1, soak: 1m}], ignore: {securityGroups: ["scanner-*"]}}}
  - at: 2m
    alter:
      i-default-1: {groups: [{id: sg-nodes, name: nodes}, {id: sg-0f, name: scanner-agent}]}
      i-default-2: {groups: [{id: sg-nodes, name: nodes}, {id: sg-0f, name: scanner-agent}, {id: sg-1f, name: debug}]}
  - at: 15m
    expect:
      rollouts: {prod: {phase: Idle, drifted: 0}}
      held: {default: 1}
      claims: [default-1, default-3, default-4]
    classes: {default: {amiSelectorTerms: [{id: ami-next}]}}
    images: {ami-next: {}}
  - {at: 30m, expect: {rollouts: {prod: {phase: Idle}}, nodes: {default: {ami-next: 3}}}}
