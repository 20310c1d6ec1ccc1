version: 1
about: >-
  After a halt and a revert, the bad node cannot go, because a pod on it has do-not-disrupt. The status names it as
  blocked, as it does any other node.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    images: {ami-bad: {defect: podsCrashLoop}}
    workloads: {web: {replicas: 3}}
    rollouts: {prod: {pools: [default], launches: Latest}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 8m, workloads: {web: {replicas: 3, doNotDisrupt: true}}, classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}}
  - {at: 30m, expect: {rollouts: {prod: {blocked: [default-4]}}}}
