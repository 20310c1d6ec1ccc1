version: 1
about: >-
  A pool is halted on its userData, and its NodeRollout is deleted. A new image does not free it, and a revert does.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - cloud:
      images:
        - {id: ami-a, name: node-a, architecture: x86_64, created: "2025-11-01T00:00:00Z", tags: {channel: stable}}
        - {id: ami-b, name: node-b, architecture: x86_64, created: "2025-12-01T00:00:00Z", tags: {channel: next}}
    classes: {default: {amiSelectorTerms: [{tags: {channel: stable}}]}}
    defects: {script: {when: {class: {userData: broken}}, defect: podsCrashLoop}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 4}}
    rollouts: {prod: {pools: [default]}}
  - {at: 4m, classes: {default: {userData: broken}}}
  - {at: 15m, expect: {rollouts: {prod: {phase: Halted}}, reached: 1}, rollouts: {prod: null}}
  - {at: 18m, alter: {ami-b: {tags: {channel: stable}}}}
  - at: 30m
    expect: {orphans: [default], reached: 1}
    alter: {ami-b: {tags: {channel: next}}}
    classes: {default: {userData: null}}
  - {at: 40m, expect: {orphans: [], gated: [], reached: 1}}
