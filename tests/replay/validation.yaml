version: 1
about: >-
  A term that selects everything is refused before AWS is asked, and so is a reserved tag. A selector that stops
  matching blames no node.
starter: true
config: {mode: manage}
steps:
  - classes:
      everything: {subnetSelectorTerms: [{tags: {}}]}
      tagged: {tags: {kubernetes.io/cluster/other: owned}}
      default: {}
  - {at: 1m, launch: [{name: a}]}
  - {at: 2m, remove: [sg-nodes]}
  - at: 10m
    expect:
      conditions:
        everything: {ValidationSucceeded: False/SelectorTooBroad, SubnetsReady: False/SelectorTooBroad}
        default: {SecurityGroupsReady: False/SecurityGroupsNotFound}
      fields: {EC2NodeClass/everything: {/status/subnets: null}, EC2NodeClass/default: {/status/securityGroups: null}}
      said: [TagValidationFailed]
      marked: {}
      verdicts: {unknown: 1}
