version: 1
about: >-
  One instance of a good image never registers, and the operator resumes. The claim is deleted at once, and the change
  goes through.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    defects: {faulty: {when: {claim: default-5}, defect: neverRegisters}}
    workloads: {web: {replicas: 4}}
    rollouts: {prod: {pools: [default], launches: Latest, steps: [{nodes: 1, soak: 5m}]}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - {at: 13m, expect: {rollouts: {prod: {phase: Halted}}}, resume: [prod]}
  - {at: 14m, expect: {gone: [NodeClaim/default-5], said: [BadClaimDeleted]}}
  - {at: 35m, expect: {rollouts: {prod: {phase: Idle}}, nodes: {default: {ami-x86-2: 4}}}}
