version: 1
about: >-
  The CA bundle gains a certificate. Nothing drifts until that is accepted, not even the nodes launched with the
  new bundle, nor after an edit.
starter: true
config: {mode: manage, cluster_ca_bundle: b25l}
steps:
  - classes: {default: {}}
  - {at: 1m, launch: [{name: old}]}
  - {at: 2m, start: {config: {mode: manage, cluster_ca_bundle: b25lIHR3bw==}}}
  - {at: 3m, launch: [{name: new}]}
  - {at: 4m, classes: {default: {subnetSelectorTerms: [{id: subnet-a}]}}}
  - at: 20m
    expect: {marked: {}, said: [the CA bundle has changed], notSaid: [HashChanged]}
    start: {config: {mode: manage, cluster_ca_bundle: b25lIHR3bw==, resolver: {accept_hash_change: true}}}
  - at: 21m
    expect: {marked: {old: NodeClassDrift}}
