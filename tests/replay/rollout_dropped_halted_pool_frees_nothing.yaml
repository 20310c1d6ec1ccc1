version: 1
about: >-
  The halted first pool is dropped from its NodeRollout. It stays held, and the second pool does not get the bad image
  either.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    pools: {api: {}}
    images: {ami-bad: {defect: podsCrashLoop}}
    workloads: {web: {replicas: 3}, api: {pool: api, replicas: 3}}
    rollouts: {prod: {pools: [default, api], launches: Latest}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 8m, rollouts: {prod: {pools: [api]}}}
  - {at: 20m, expect: {orphans: [default], rollouts: {prod: {phase: Halted}}, newNodes: {default: 1, api: 0}}}
