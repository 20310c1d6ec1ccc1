version: 1
about: A bad image and its fix, beside stock Karpenter. `nodeward demo` plays this.
starter: true
config: {rollout: {mode: manage}, history: {}}
stock: {}
referee: {}
steps:
  - say: "Karpenter runs 10 nodes, with a budget of 100%. The NodeRollout prod names their pool."
    images: {ami-v1: {}, ami-v2: {defect: podsCrashLoop}, ami-v3: {}}
    classes: {default: {amiFamily: AL2023, amiSelectorTerms: [{id: ami-v1}]}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {shop: {replicas: 10}}
    rollouts: {prod: {pools: [default], steps: [{nodes: 1, soak: 5m}, {nodes: "25%", soak: 5m}], halt: {initializeWithin: 3m}}}

  - at: 5m
    expect: {nodes: {default: {ami-v1: 10}}}
    say: You edit the class to use a new image, and plan before you apply.
    classes: {default: {amiSelectorTerms: [{id: ami-v2}]}}
  - say: You apply it. Pods crash-loop on this image, and Karpenter alone would put it on all 10 nodes.

  - at: 6m
    say: The shop scales up by 5 pods. Their nodes come from a copy of the class as it last ran well.
    workloads: {shop: {replicas: 15}}

  - at: 15m
    expect: {rollouts: {prod: {phase: Halted}}, nodes: {default: {ami-v1: 15}}, reached: 1, pods: {shop: {Ready: 15}}}
    say: It reached one node, and all 15 pods are Ready again with nobody awake. You push a fixed image.
    classes: {default: {amiSelectorTerms: [{id: ami-v3}]}}

  - at: 46m
    expect: {rolled: true, nodes: {default: {ami-v3: 15}}}
    say: Later someone asks why all those nodes went.
