version: 1
about: >-
  The canary is Ready but never initializes, as with a startup taint that stays. The operator gives its Node
  do-not-disrupt, to look into it, and reverts. nodeward leaves that node alone.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}
    images: {ami-bad: {defect: notReady}}
    workloads: {web: {replicas: 3}}
    rollouts: {prod: {pools: [default], launches: Latest}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-bad}]}}}
  - at: 4m
    seen:
      nodes:
        node-default-4:
          metadata: {annotations: {karpenter.sh/do-not-disrupt: "true"}}
          status: {conditions: [{type: Ready, status: "True", lastTransitionTime: "2026-01-05T09:03:00Z"}]}
  - {at: 15m, expect: {rollouts: {prod: {bad: {default-4: NotInitialized}}}}}
  - {classes: {default: {amiSelectorTerms: [{id: ami-x86-1}]}}}
  - {at: 30m, expect: {exist: [NodeClaim/default-4], notSaid: [BadClaimDeleted]}}
