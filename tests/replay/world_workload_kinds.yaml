version: 1
about: >-
  A DaemonSet has a pod on each node, and a StatefulSet keeps the names of its pods. A Job prepares in an init
  container, runs and succeeds. A CronJob makes a new Job each time. A Job that crashes fails its pods, or restarts
  them with `OnFailure`.
starter: true
config: {mode: "off"}
stock: {podsPerNode: 10}
steps:
  - classes: {default: {}}
    workloads:
      agent: {kind: DaemonSet}
      db: {kind: StatefulSet, replicas: 2}
      train: {kind: Job, replicas: 1, initFor: 3m, runsFor: 2m}
      report: {kind: Job, replicas: 1, every: 5m, runsFor: 1m}
      fails: {kind: Job, replicas: 1, crashLoops: true}
      retries: {kind: Job, replicas: 1, crashLoops: true, restartPolicy: OnFailure}
  - at: 1m
    expect:
      pods: {agent: {Ready: 1}, db: {Ready: 2}, train: {PodInitializing: 1}, fails: {Failed: 4}, retries: {CrashLoopBackOff: 1}}
      shows:
        Pod/train-1: {/status/phase: Pending, /spec/restartPolicy: Never, /metadata/ownerReferences/0/kind: Job}
        Pod/retries-1: {/spec/restartPolicy: OnFailure}
        Pod/db-0: {/spec/restartPolicy: Always, /metadata/ownerReferences/0/kind: StatefulSet}
  - {at: 4m, expect: {pods: {train: {Ready: 1}, report: {Succeeded: 1}}}}
  - at: 5m 30s
    expect:
      pods: {train: {Succeeded: 1}}
      shows: {Pod/report-2: {/status/phase: Running, /metadata/ownerReferences/0/name: report-29460065}}
    workloads: {train: null, report: null, fails: null, retries: null}
    interrupt: {default: oldest}
  - {at: 8m, expect: {pods: {db: {Ready: 2}}, shows: {Pod/db-1: {/spec/nodeName: node-default-2}}}}
