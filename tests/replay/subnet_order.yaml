version: 1
about: >-
  Free addresses change which subnet is first. That is no reason to write.
starter: true
config: {mode: manage}
steps:
  - classes: {default: {}}
  - at: 30s
    expect: {fields: {EC2NodeClass/default: {/status/subnets: [subnet-a, subnet-b]}}}
    alter: {subnet-b: {freeAddresses: 5000}}
  - {at: 1m 30s, alter: {subnet-a: {freeAddresses: 6000}}}
  - {at: 2m 30s, alter: {subnet-b: {freeAddresses: 7000}}}
  - at: 5m
    expect: {writes: 0}
