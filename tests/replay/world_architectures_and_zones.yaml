version: 1
about: >-
  Pods select an architecture or a zone, and get a node of it. A new arm64 image replaces only the arm64 node. A pod
  stays Pending if the class has no subnet in its zone.
starter: true
config: {mode: "off"}
stock: {}
steps:
  - classes: {default: {amiSelectorTerms: [{id: ami-x86-1}, {id: ami-arm-1}]}}
    workloads:
      a: {replicas: 1, arch: arm64}
      b: {replicas: 2, arch: amd64, zone: us-west-2b}
      c: {replicas: 1, zone: us-west-2c}
  - at: 2m
    expect:
      nodes: {default: {ami-arm-1: 1, ami-x86-1: 2}}
      fields: {NodeClaim/default-3: {/metadata/labels/topology.kubernetes.io~1zone: us-west-2b}}
      pods: {a: {Ready: 1}, b: {Ready: 2}, c: {Pending: 1}}
    classes: {default: {amiSelectorTerms: [{id: ami-x86-1}, {id: ami-arm-2}]}}
  - {at: 5m, expect: {nodes: {default: {ami-arm-2: 1, ami-x86-1: 2}}, newNodes: {default: 1}}}
