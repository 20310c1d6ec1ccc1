version: 1
about: >-
  A bad release behind an alias stays out of the copy, which keeps the alias. An image that slips into the copy
  while no replica answers is taken out again.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 4, maxUnavailable: 1}}
    images: {ami-bad: {defect: podsCrashLoop}}
    rollouts:
      prod: {pools: [default], steps: [{nodes: 1, soak: 2m}, {nodes: "50%", soak: 2m}], halt: {initializeWithin: 2m}}
  - {at: 2m, cloud: {parameters: [{name: /aws/service/eks/optimized-ami/1.34/amazon-linux-2023/x86_64/standard/recommended/image_id, value: ami-bad}]}}
  - {at: 3m 30s, workloads: {web: {replicas: 6, maxUnavailable: 1}}, interrupt: {default: oldest}}
  - {at: 12m, expect: {rollouts: {prod: {phase: Halted, change: "AWS has given the class this: the image ami-bad"}}, nodes: {default: {ami-x86-1: 6}}, reached: 1}}
  - {at: 12m, gate: {answers: never}}
  - {at: 14m, gate: {answers: withTheProcess}}
  - {at: 17m, expect: {rollouts: {prod: {unprotected: ""}}, said: [ImageTakenOut]}}
  - {at: 17m, workloads: {web: {replicas: 7}}}
  - {at: 19m, expect: {nodes: {default: {ami-x86-1: 7}}}}
