version: 1
about: >-
  A CronJob's pod is crash-looping on an old node when the change comes, as at every run. The next run lands on the
  canary. It was failing before the change, and halts nothing, whichever old node it was on.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {}}
    workloads: {web: {replicas: 20}}
    rollouts: {prod: {pools: [default], launches: Latest}}
  - at: 10m
    classes: {default: {amiSelectorTerms: [{id: ami-x86-2}]}}
    seen:
      pods:
        - - {node: node-default-6}
          - - metadata: {namespace: apps, name: report-29460060-x, creationTimestamp: "2026-01-05T09:02:00Z", labels: {batch.kubernetes.io/controller-uid: u1}, ownerReferences: [{kind: Job, name: report-29460060}]}
              spec: {nodeName: node-default-6}
              status: {phase: Running, conditions: [{type: Ready, status: "False", lastTransitionTime: "2026-01-05T09:05:00Z"}], containerStatuses: [{restartCount: 5, state: {waiting: {reason: CrashLoopBackOff}}}]}
  - at: 20m
    seen:
      pods:
        - - {node: node-default-21}
          - - metadata: {namespace: apps, name: report-29460075-x, creationTimestamp: "2026-01-05T09:18:00Z", labels: {batch.kubernetes.io/controller-uid: u2}, ownerReferences: [{kind: Job, name: report-29460075}]}
              spec: {nodeName: node-default-21}
              status: {phase: Running, conditions: [{type: Ready, status: "False", lastTransitionTime: "2026-01-05T09:19:00Z"}], containerStatuses: [{restartCount: 3, state: {waiting: {reason: CrashLoopBackOff}}}]}
  - {at: 22m, expect: {notSaid: [Halted]}}
