version: 1
about: >-
  A pool moves to another architecture, whose image it has never had to try, and back before the canary has its
  verdict. The canary uses up the PDB, and is deleted.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}, {id: ami-arm-1}]}}
    pools: {default: {template: {spec: {requirements: [{key: kubernetes.io/arch, operator: In, values: [amd64]}]}}}}
    images: {ami-arm-1: {defect: podsUnready}}
    workloads: {web: {replicas: 6, maxUnavailable: 1}}
    rollouts: {prod: {pools: [default], launches: Latest}}
  - {at: 2m, pools: {default: {template: {spec: {requirements: [{key: kubernetes.io/arch, operator: In, values: [arm64]}]}}}}}
  - {at: 7m, pools: {default: {template: {spec: {requirements: [{key: kubernetes.io/arch, operator: In, values: [amd64]}]}}}}}
  - {at: 30m, expect: {rollouts: {prod: {phase: Idle}}, nodes: {default: {ami-x86-1: 6}}}}
