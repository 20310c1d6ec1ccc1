version: 1
about: >-
  We take over a class whose hash we cannot reproduce. The doubt survives a restart and an edit.
starter: true
config: {mode: manage, cluster_ca_bundle: cmlnaHQ=}
steps:
  - classes: {default: {}}
  - {at: 1m, launch: [{name: a}], stop: true}
  - at: 2m
    patch: {EC2NodeClass/default: {metadata: {annotations: {nodeward.io/hash-basis: null}}}}
    start: {config: {mode: manage, cluster_ca_bundle: d3Jvbmc=}}
  - at: 3m
    expect: {said: [it has not been edited]}
    classes: {default: {subnetSelectorTerms: [{id: subnet-a}]}}
    start: {}
  - at: 10m
    expect: {marked: {}, said: [never been able to reproduce], notSaid: [HashChanged]}
