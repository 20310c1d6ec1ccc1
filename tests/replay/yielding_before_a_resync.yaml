version: 1
about: >-
  A rebuilt watcher is slow to list the claims, and the other actors work on from the last view. They stop writing as
  soon as it sees Karpenter's Lease, and not only once it has synced.
starter: true
config: {mode: manage}
steps:
  - classes: {default: {}}
  - {at: 1m, launch: [{name: a}]}
  - {at: 2m, lag: {claims: 20m}, sabotage: {watcher: panic}}
  - {at: 3m, karpenter: true}
  - at: 4m
    expect: {restarts: {watcher: 1}, said: [KarpenterIsLive]}
    remove: [subnet-a]
  - at: 20m
    expect: {writes: 0, marked: {}}
