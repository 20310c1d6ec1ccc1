version: 1
about: >-
  A new claim has another hash version than its class, so no edit could ever drift it. That is said, and not
  taken for current.
starter: true
config: {mode: manage}
steps:
  - classes: {default: {}}
  - {at: 10m, launch: [{name: a}]}
  - patch: {NodeClaim/a: {metadata: {annotations: {karpenter.k8s.aws/ec2nodeclass-hash-version: v4}}}}
  - at: 11m
    expect: {verdicts: {unknown: 1}, said: [resolver.hash_version]}
