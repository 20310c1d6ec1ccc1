version: 1
about: >-
  The class is edited every 12 minutes, and the first pool takes longer than that. The second pool still gets its
  turn.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    pools: {api: {}}
    workloads: {web: {replicas: 4}, api: {pool: api, replicas: 1}}
    rollouts: {prod: {pools: [default, api], launches: Latest, steps: [{nodes: 1, soak: 3m}, {nodes: 2, soak: 20m}]}}
  - {at: 2m, classes: {default: {tags: {build: "0"}}}}
  - {at: 14m, classes: {default: {tags: {build: "1"}}}}
  - {at: 26m, classes: {default: {tags: {build: "2"}}}}
  - {at: 37m, expect: {gone: [NodeClaim/api-1]}}
