version: 1
about: >-
  A past spec is kept for as long as a claim carries its hash, and ten others besides.
starter: true
config: {mode: manage}
steps:
  - classes: {default: {userData: hunter2}}
  - {at: 10s, launch: [{name: a}]}
  - {at: 11s, classes: {default: {tags: {n: "1"}}}}
  - {at: 12s, classes: {default: {tags: {n: "2"}}}}
  - {at: 13s, classes: {default: {tags: {n: "3"}}}}
  - {at: 14s, classes: {default: {tags: {n: "4"}}}}
  - {at: 15s, classes: {default: {tags: {n: "5"}}}}
  - {at: 16s, classes: {default: {tags: {n: "6"}}}}
  - {at: 17s, classes: {default: {tags: {n: "7"}}}}
  - {at: 18s, classes: {default: {tags: {n: "8"}}}}
  - {at: 19s, classes: {default: {tags: {n: "9"}}}}
  - {at: 20s, classes: {default: {tags: {n: "10"}}}}
  - {at: 21s, classes: {default: {tags: {n: "11"}}}}
  - {at: 22s, classes: {default: {tags: {n: "12"}}}}
  - {at: 23s, classes: {default: {tags: {n: "13"}}}}
  - at: 2m
    expect: {revisions: 12, notSaid: [hunter2]}
    delete: [NodeClaim/a]
  - at: 5m
    expect: {revisions: 11}
    delete: [EC2NodeClass/default]
  - at: 7m
    expect: {revisions: 0}
