version: 1
about: >-
  A template may have no group selector. Its image selector is a map, and image tags become requirements.
starter: true
config: {mode: manage}
steps:
  - serve: [v1alpha]
    cloud:
      images:
        - {id: ami-any, name: corp-1, architecture: x86_64, owners: [self], created: "2025-01-01T00:00:00Z"}
        - {id: ami-big, name: corp-2, architecture: x86_64, owners: [self], created: "2025-02-01T00:00:00Z", tags: {node.kubernetes.io/instance-type: p5.48xlarge}}
        - {id: ami-stranger, name: corp-3, architecture: x86_64, owners: ["666"], created: "2025-03-01T00:00:00Z"}
    apply:
      - apiVersion: karpenter.k8s.aws/v1alpha1
        kind: AWSNodeTemplate
        metadata: {name: default}
        spec: {subnetSelector: {karpenter.sh/discovery: demo}, amiSelector: {aws::name: "corp-*"}}
      - {apiVersion: karpenter.sh/v1alpha5, kind: Provisioner, metadata: {name: default}, spec: {providerRef: {name: default}}}
  - at: 10s
    launch:
      - {name: small, pool: Provisioner/default}
      - {name: big, pool: Provisioner/default, labels: {node.kubernetes.io/instance-type: p5.48xlarge}}
  - at: 10m
    expect:
      fields: {AWSNodeTemplate/default: {/status/amis: [ami-big, ami-any], /status/securityGroups: null}}
      notSaid: [NotFound]
      verdicts: {current: 2}
    remove: [ami-big]
  - at: 12m
    expect: {marked: {big: AMIDrift}}
