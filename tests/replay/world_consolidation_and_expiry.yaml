version: 1
about: >-
  Karpenter removes a node whose pods fit elsewhere and an empty one, each after `consolidateAfter`. It deletes a node
  at its `expireAfter`.
starter: true
config: {mode: "off"}
stock: {podsPerNode: 2, consolidates: true, expires: true}
steps:
  - classes: {default: {}}
    pools:
      default: {disruption: {consolidateAfter: 1m}}
      builds: {template: {spec: {expireAfter: 5m}}, disruption: {consolidateAfter: Never}}
    workloads: {a: {replicas: 2}, b: {replicas: 2}, build: {pool: builds, replicas: 1}}
  - {at: 1m, workloads: {c: {replicas: 2}}}
  - {at: 2m, workloads: {c: null}, nodes: {default-1: {doNotDisrupt: true}, default-2: {doNotDisrupt: true}}}
  - {at: 2m 50s, expect: {claims: [builds-1, default-1, default-2, default-3]}}
  - at: 4m
    expect: {claims: [builds-1, default-1, default-2], said: [it is empty]}
    nodes: {default/all: {doNotDisrupt: false}}
    workloads: {b: null}
  - {at: 7m, expect: {claims: [builds-2, default-2], said: [its pods fit on other nodes, it has expired]}}
