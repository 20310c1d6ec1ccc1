version: 1
about: >-
  A deploy replaces pods one at a time, under a new pod-template-hash. A broken one stops at its first pod, unless it
  recreates them all. A workload can also be unready or run out of memory on every node.
starter: true
config: {mode: "off"}
stock: {podsPerNode: 5}
steps:
  - classes: {default: {}}
    workloads: {web: {replicas: 3}, probe: {replicas: 1, unready: true}, leak: {replicas: 1, restartsEvery: 2m}}
  - {at: 1m, workloads: {web: {replicas: 3, version: 1}}}
  - at: 2m
    expect: {pods: {web: {Ready: 3}}, shows: {Pod/web-6: {/metadata/labels/pod-template-hash: hwebv1}}}
    workloads: {web: {replicas: 3, version: 2, crashLoops: true}}
  - at: 4m
    expect: {pods: {web: {Ready: 2, CrashLoopBackOff: 1}}}
    workloads: {web: {replicas: 3, version: 1}}
  - at: 5m
    expect: {pods: {web: {Ready: 3}}}
    workloads: {web: {replicas: 3, version: 3, crashLoops: true, recreate: true}}
  - at: 6m
    expect:
      pods: {web: {CrashLoopBackOff: 3}, probe: {NotReady: 1}, leak: {Ready: 1}}
      shows: {Pod/leak-1: {/status/containerStatuses/0/restartCount: 2}}
