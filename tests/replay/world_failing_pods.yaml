version: 1
about: >-
  One node kills its pods now and then, with no back-off. Two others refuse pods: a Deployment leaves the Failed pods
  there, and a StatefulSet deletes them. A defect can strike one workload only.
starter: true
config: {mode: "off"}
stock: {podsPerNode: 2}
steps:
  - classes: {default: {}}
    pools: {a: {}, b: {}, c: {}}
    defects:
      memory: {when: {claim: a-1}, defect: podsRestart, every: 11m}
      sysctl: {when: {claim: b-1}, defect: podsRefused, reason: SysctlForbidden, workload: tuned}
      disk: {when: {claim: c-1}, defect: podsRefused}
    workloads:
      web: {pool: a, replicas: 1}
      plain: {pool: b, replicas: 1}
      tuned: {pool: b, replicas: 1}
      db: {pool: c, replicas: 1, kind: StatefulSet}
  - at: 25m
    expect:
      pods: {web: {Ready: 1}, plain: {Ready: 1}, tuned: {SysctlForbidden: 6}, db: {UnexpectedAdmissionError: 1}}
      shows:
        Pod/web-1:
          /status/containerStatuses/0/restartCount: 2
          /status/containerStatuses/0/lastState/terminated: {reason: OOMKilled, exitCode: 137, finishedAt: "2026-01-05T09:22:28Z"}
