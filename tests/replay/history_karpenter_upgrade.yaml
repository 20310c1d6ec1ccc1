version: 1
about: >-
  Karpenter is upgraded from v1.2 while nodes go, so both forms of DisruptionReason occur. The message counts only
  where the reason says nothing, and a claim with neither is unknown.
starter: true
config: {mode: manage, history: {}}
steps:
  - classes: {default: {}}
  - {at: 1m, launch: [{name: before}, {name: after}, {name: neither}]}
  - at: 4m
    patch:
      NodeClaim/before: {status: {conditions: [{type: DisruptionReason, status: "True", reason: DisruptionReason, message: Empty}]}}
      NodeClaim/after: {status: {conditions: [{type: DisruptionReason, status: "True", reason: Underutilized, message: Empty}]}}
      NodeClaim/neither: {status: {conditions: [{type: DisruptionReason, status: "True", reason: DisruptionReason}]}}
    delete: [NodeClaim/before, NodeClaim/after, NodeClaim/neither]
  - {at: 10m, expect: {history: {nodes: {before: emptiness, after: consolidation, neither: unknown}}}}
