version: 1
about: >-
  Aliases that cannot resolve each fail their own class, with a reason, and no other.
starter: true
config: {mode: manage}
steps:
  - classes:
      pinned: {amiSelectorTerms: [{alias: al2023@v20250101}]}
      odd: {amiSelectorTerms: [{alias: al2023@a@b}]}
      retired: {amiSelectorTerms: [{alias: al2@latest}]}
      default: {}
  - at: 1m
    expect:
      conditions:
        pinned: {AMIsReady: False/AliasNotFound}
        odd: {AMIsReady: False/InvalidAlias, Ready: False/UnhealthyDependents}
        retired: {AMIsReady: False/UnsupportedAlias, SubnetsReady: "True"}
        default: {Ready: "True"}
      said: [/1.34/amazon-linux-2023/x86_64/standard/amazon-eks-node-al2023-x86_64-standard-1.34-v20250101/image_id]
      restarts: {}
