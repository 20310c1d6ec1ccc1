version: 1
about: >-
  One of a class's own parameters moves to an image that is not shared yet.
starter: true
config: {mode: manage}
steps:
  - classes: {default: {amiFamily: AL2023, amiSelectorTerms: [{ssmParameter: /corp/x86}, {ssmParameter: /corp/arm}]}}
    cloud: {parameters: [{name: /corp/x86, value: ami-x86-1}, {name: /corp/arm, value: ami-arm-1}]}
  - {at: 10s, launch: [{name: a}], alter: {/corp/x86: {value: ami-unshared}}}
  - at: 5m
    expect: {marked: {}, said: [AMINotVisible], fields: {EC2NodeClass/default: {/status/amis: [ami-arm-1, ami-x86-1]}}}
