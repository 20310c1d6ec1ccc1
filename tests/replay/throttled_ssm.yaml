version: 1
about: >-
  With a cold cache only the arm64 path of an alias is throttled. Status keeps that image, and its node does not
  drift.
starter: true
config: {mode: manage}
steps:
  - classes: {default: {}}
  - {at: 1m, launch: [{name: x86}, {name: arm, labels: {kubernetes.io/arch: arm64}}]}
  - at: 2m
    faults: [{action: ssm:GetParameter, about: arm64/standard, error: throttled}]
    start: {}
    classes: {fresh: {}}
  - at: 30m
    expect:
      fields:
        EC2NodeClass/default: {/status/amis: [ami-arm-1, ami-x86-1]}
        EC2NodeClass/fresh: {/status/amis: null}
      conditions: {default: {Ready: "True"}, fresh: {AMIsReady: Unknown/Retrying, Ready: Unknown/ReconcilingDependents}}
      marked: {}
