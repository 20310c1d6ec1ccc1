version: 1
about: >-
  A Job's pod spends 12 minutes in an init container that fetches data, as it does on any node. A Job's pod is unready
  while it prepares, so it halts nothing.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {}}
    workloads: {web: {replicas: 4}}
    rollouts: {prod: {pools: [default], launches: Latest}}
  - {at: 2m, classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}}
  - at: 5m
    seen:
      pods:
        - - {node: node-default-5}
          - - metadata: {namespace: apps, name: train-x, creationTimestamp: "2026-01-05T09:05:00Z", ownerReferences: [{kind: Job, name: train}]}
              spec: {nodeName: node-default-5}
              status:
                phase: Pending
                conditions: [{type: Ready, status: "False", lastTransitionTime: "2026-01-05T09:05:00Z"}]
                initContainerStatuses: [{restartCount: 0}]
                containerStatuses: [{state: {waiting: {reason: PodInitializing}}}]
  - {at: 17m, expect: {notSaid: [Halted]}}
