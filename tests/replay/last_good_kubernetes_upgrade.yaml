version: 1
about: >-
  After a Kubernetes upgrade the alias gives an image that never registers. The copy keeps the images of the version
  before.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 4, maxUnavailable: 1}}
    images: {ami-bad: {defect: neverRegisters}}
    rollouts:
      prod: {pools: [default], steps: [{nodes: 1, soak: 2m}, {nodes: "50%", soak: 2m}], halt: {initializeWithin: 2m}}
  - {at: 2m, kubernetesVersion: "1.35", cloud: {parameters: [{name: /aws/service/eks/optimized-ami/1.35/amazon-linux-2023/x86_64/standard/recommended/image_id, value: ami-bad}]}}
  - {at: 3m 30s, workloads: {web: {replicas: 6, maxUnavailable: 1}}, interrupt: {default: oldest}}
  - {at: 10m, expect: {rollouts: {prod: {phase: Halted}}, nodes: {default: {ami-x86-1: 6}}, reached: 0, pods: {web: {Ready: 6}}}}
