version: 1
about: Karpenter v1.2.x and v1.3.0 put the reason of a disruption in the condition's message.
starter: true
config: {mode: manage, history: {}}
steps:
  - classes: {default: {}}
  - {at: 1m, launch: [{name: a}, {name: b}]}
  - {at: 2m, classes: {default: {tags: {team: web}}}}
  - at: 4m
    patch:
      NodeClaim/a: {status: {conditions: [{type: Launched, status: "True"}, {type: Drifted, status: "True", reason: NodeClassDrift}, {type: DisruptionReason, status: "True", reason: DisruptionReason, message: Drifted}]}}
      NodeClaim/b: {status: {conditions: [{type: Launched, status: "True"}, {type: DisruptionReason, status: "True", reason: DisruptionReason, message: Underutilized}]}}
    delete: [NodeClaim/a, NodeClaim/b]
  - {at: 10m, expect: {history: {nodes: {a: drift, b: consolidation}}}}
