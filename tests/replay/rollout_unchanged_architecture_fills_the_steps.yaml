version: 1
about: >-
  Only the arm64 image changes, and it is bad. A scale-up brings amd64 nodes, whose image is the old one. They have
  tried nothing, so they fill no step, and the bad image reaches one node. (The model launches the first value of a
  requirement, and the order is no part of the target.)
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - images: {ami-arm-2: {defect: podsUnready}}
    classes: {default: {amiSelectorTerms: [{id: ami-x86-1}, {id: ami-arm-1}]}}
    pools:
      default:
        disruption: {budgets: [{nodes: "100%"}]}
        template: {spec: {requirements: [{key: kubernetes.io/arch, operator: In, values: [arm64, amd64]}]}}
    workloads: {web: {replicas: 12}}
    rollouts: {prod: {pools: [default], launches: Latest}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-x86-1}, {id: ami-arm-2}]}}}
  - {pools: {default: {template: {spec: {requirements: [{key: kubernetes.io/arch, operator: In, values: [amd64, arm64]}]}}}}}
  - {at: 2m 5s, workloads: {api: {replicas: 3}}}
  - {at: 2m 9s, pools: {default: {template: {spec: {requirements: [{key: kubernetes.io/arch, operator: In, values: [arm64, amd64]}]}}}}}
  - {at: 2h, expect: {rollouts: {prod: {phase: Halted}}, newNodes: {default: 1}}}
