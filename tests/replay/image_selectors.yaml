version: 1
about: >-
  Each way to select an image. A deprecated image of another account still resolves by id, and loses to any that
  is not deprecated.
starter: true
config: {mode: manage}
steps:
  - cloud:
      images:
        - {id: ami-old, name: corp-2, architecture: x86_64, owners: ["999"], created: "2025-06-01T00:00:00Z", deprecatedAt: "2026-01-01T00:00:00Z"}
        - {id: ami-older, name: corp-1, architecture: x86_64, owners: [self], created: "2025-01-01T00:00:00Z", tags: {role: node}}
        - {id: ami-stranger, name: corp-9, architecture: x86_64, owners: ["666"], created: "2026-01-01T00:00:00Z"}
        - {id: ami-pending, name: corp-8, architecture: x86_64, owners: [self], created: "2026-01-01T00:00:00Z", unavailable: true}
        - {id: ami-mac, name: corp-7, architecture: x86_64_mac, owners: [self], created: "2026-01-01T00:00:00Z"}
      parameters: [{name: /corp/ami, value: ami-arm-2}, {name: /corp/junk, value: nonsense}]
    classes:
      by-id: {amiFamily: Custom, amiSelectorTerms: [{id: ami-old}]}
      both: {amiFamily: Custom, amiSelectorTerms: [{id: ami-old}, {tags: {role: "*"}}]}
      by-name: {amiFamily: Custom, amiSelectorTerms: [{name: "corp-*"}]}
      by-owner: {amiFamily: Custom, amiSelectorTerms: [{name: "corp-*", owner: "666"}]}
      by-parameter: {amiFamily: Custom, amiSelectorTerms: [{ssmParameter: /corp/ami}, {ssmParameter: /corp/junk}, {ssmParameter: /none}]}
      nothing: {amiFamily: Custom, amiSelectorTerms: [{name: absent}]}
  - at: 1m
    expect:
      fields:
        EC2NodeClass/by-id: {/status/amis: [ami-old], /status/amis/0/deprecated: true}
        EC2NodeClass/both: {/status/amis: [ami-older]}
        EC2NodeClass/by-name: {/status/amis: [ami-older]}
        EC2NodeClass/by-owner: {/status/amis: [ami-stranger]}
        EC2NodeClass/by-parameter: {/status/amis: [ami-arm-2]}
      conditions: {nothing: {AMIsReady: False/AMINotFound}}
