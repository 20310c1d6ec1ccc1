version: 1
about: >-
  Good images come more often than it takes to roll all the pools. The last pool still gets some of them, and does not
  keep its first nodes for ever while the first pool is replaced again and again.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {}}
    pools: {first: {}, second: {}}
    images: {ami-1: {}, ami-2: {}, ami-3: {}, ami-4: {}, ami-5: {}}
    workloads: {a: {pool: first, replicas: 5}, b: {pool: second, replicas: 5}, web: {replicas: 5}}
    rollouts: {prod: {pools: [first, second, default], launches: Latest}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-1}]}}}
  - {at: 2h, classes: {default: {amiSelectorTerms: [{id: ami-2}]}}}
  - {at: 4h, classes: {default: {amiSelectorTerms: [{id: ami-3}]}}}
  - {at: 6h, classes: {default: {amiSelectorTerms: [{id: ami-4}]}}}
  - {at: 8h, classes: {default: {amiSelectorTerms: [{id: ami-5}]}}}
  - {at: 10h, expect: {gone: [NodeClaim/default-1]}}
