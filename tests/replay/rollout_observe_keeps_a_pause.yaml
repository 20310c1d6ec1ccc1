version: 1
about: >-
  A switch to observe frees the pool of a NodeRollout that is rolling, at once. One that is paused or awaits approval
  stays held until someone resumes it.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    pools: {default: {}, paused: {}, unapproved: {}}
    workloads: {a: {replicas: 2}, b: {replicas: 2, pool: paused}, c: {replicas: 2, pool: unapproved}}
    rollouts:
      rolling: {pools: [default], launches: Latest}
      paused: {pools: [paused], launches: Latest}
      unapproved: {pools: [unapproved], launches: Latest, approval: {above: 0}}
  - {at: 1m, pause: [paused]}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - {at: 5m, start: {config: {mode: "off", rollout: {mode: observe}}}}
  - at: 15m
    expect:
      gated: [paused, unapproved]
      nodes: {default: {ami-x86-2: 2}, paused: {ami-x86-1: 2}, unapproved: {ami-x86-1: 2}}
    resume: [unapproved]
  - {at: 25m, expect: {gated: [paused], nodes: {unapproved: {ami-x86-2: 2}}}, resume: [paused]}
  - {at: 35m, expect: {traces: 0, nodes: {paused: {ami-x86-2: 2}}}}
