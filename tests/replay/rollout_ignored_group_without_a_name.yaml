version: 1
about: >-
  EC2 lists a scanner's group with no name for a while. The node that has it stays.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {}}
    workloads: {web: {replicas: 2}}
    rollouts: {prod: {pools: [default], steps: [{nodes: 1, soak: 1m}], ignore: {securityGroups: ["scanner-*"]}}}
  - {at: 2m, alter: {i-default-1: {groups: [{id: sg-nodes, name: nodes}, {id: sg-0f, name: ""}]}}}
  - at: 20m
    expect: {held: {default: 1}, claims: [default-1, default-2]}
    alter: {i-default-1: {groups: [{id: sg-nodes, name: nodes}, {id: sg-0f, name: debug}]}}
  - {at: 45m, expect: {held: {default: 0}, gone: [NodeClaim/default-1]}}
