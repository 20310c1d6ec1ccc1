version: 1
about: >-
  A class at v4 is moved to v5. The clean claim is stamped anew and stays clean; the drifted one stays drifted.
starter: true
config: {mode: manage, resolver: {hash_version: v4}}
steps:
  - classes: {default: {}}
  - {at: 1m, launch: [{name: stale}]}
  - {at: 2m, classes: {default: {tags: {Name: new}}}}
  - {at: 3m, launch: [{name: clean}]}
  - at: 4m
    expect:
      marked: {stale: NodeClassDrift}
      fields: {NodeClaim/clean: {/metadata/annotations/karpenter.k8s.aws~1ec2nodeclass-hash-version: v4}}
    faults: [{action: patch nodeclaims, about: stale, error: unavailable, for: 1m}]
    start: {config: {mode: manage, resolver: {hash_version: v5}}}
  - at: 4m 50s
    expect:
      fields: {EC2NodeClass/default: {/metadata/annotations/karpenter.k8s.aws~1ec2nodeclass-hash-version: v4}}
  - at: 15m
    expect:
      marked: {stale: NodeClassDrift}
      verdicts: {current: 1, drifted: 1}
      fields:
        EC2NodeClass/default: {/metadata/annotations/karpenter.k8s.aws~1ec2nodeclass-hash-version: v5}
        NodeClaim/clean: {/metadata/annotations/karpenter.k8s.aws~1ec2nodeclass-hash-version: v5}
        NodeClaim/stale: {/metadata/annotations/karpenter.k8s.aws~1ec2nodeclass-hash-version: v5}
