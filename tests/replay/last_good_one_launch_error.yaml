version: 1
about: >-
  Claims that EC2 refuses at one moment count once, so a short error does not end the redirect.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 4, maxUnavailable: 1}}
    images: {ami-bad: {defect: podsCrashLoop}}
    rollouts:
      prod: {pools: [default], steps: [{nodes: 1, soak: 2m}, {nodes: "50%", soak: 2m}], halt: {initializeWithin: 2m}, approval: {above: 0}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - {at: 5m, defects: {blip: {defect: launchFails, reason: Unauthorized}}, workloads: {web: {replicas: 7}}}
  - {at: 5m 50s, defects: {blip: null}}
  - {at: 10m, expect: {rollouts: {prod: {unprotected: ""}}, nodes: {default: {ami-x86-1: 7}}, said: [BadClaimDeleted]}}
