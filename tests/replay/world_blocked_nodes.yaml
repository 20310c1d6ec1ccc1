version: 1
about: >-
  Karpenter says in an Event why it cannot replace a node: do-not-disrupt on the Node or on a pod, or a PDB. A deleted
  claim's drain waits for the PDB, until the claim has a termination timestamp.
starter: true
config: {mode: "off"}
stock: {}
steps:
  - classes: {default: {}}
    workloads: {a: {replicas: 1}, b: {replicas: 1, doNotDisrupt: true}, c: {replicas: 1, maxUnavailable: 0}}
  - {at: 1m, nodes: {default-1: {doNotDisrupt: true}}, classes: {default: {tags: {a: b}}}}
  - at: 5m
    expect:
      newNodes: {default: 0}
      shows: {Node/node-default-1: {/metadata/annotations/karpenter.sh~1do-not-disrupt: "true"}}
      events: {DisruptionBlocked: {default-1: Disruption is blocked through, default-2: Pod=apps/b-1, default-3: Pdb prevents}}
    nodes: {default/all: {doNotDisrupt: false}}
  - {at: 7m, expect: {gone: [NodeClaim/default-1]}, delete: [NodeClaim/default-3]}
  - at: 10m
    patch: {NodeClaim/default-3: {metadata: {annotations: {karpenter.sh/nodeclaim-termination-timestamp: "2026-01-05T09:12:00Z"}}}}
  - {at: 11m, expect: {exist: [NodeClaim/default-3]}}
  - {at: 12m, expect: {gone: [NodeClaim/default-3], pods: {c: {Ready: 1}}}}
