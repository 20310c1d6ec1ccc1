version: 1
about: >-
  A pool is halted on its userData while a newer image is held back. In observe the image stays out, until the held one
  is deregistered. The pool stays held through that too.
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
    rollouts: {prod: {pools: [default], images: {classes: [default], minimumAge: 72h}}}
  - {at: 3m, alter: {ami-b: {tags: {channel: stable}}}}
  - {at: 4m, classes: {default: {userData: broken}}}
  - {at: 15m, expect: {rollouts: {prod: {phase: Halted}}, reached: 1}, start: {config: {mode: "off", rollout: {mode: observe}}}}
  - {at: 30m, expect: {fields: {EC2NodeClass/default: {/status/amis: [ami-a]}}, gated: [default], reached: 1}, remove: [ami-a]}
  - {at: 40m, expect: {fields: {EC2NodeClass/default: {/status/amis: [ami-b]}}, gated: [default], reached: 1}}
