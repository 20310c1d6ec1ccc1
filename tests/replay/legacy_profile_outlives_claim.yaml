version: 1
about: >-
  The last claim goes while its instance is shutting down. The finalizer waits, since nothing could collect this
  name later.
starter: true
config: {mode: manage}
steps:
  - classes: {default: {}}
    patch: {EC2NodeClass/default: {status: {instanceProfile: demo_4067990795380418201}}}
    cloud:
      profiles:
        - name: demo_4067990795380418201
          path: /
          role: node-a
          tags: {kubernetes.io/cluster/demo: owned, karpenter.k8s.aws/ec2nodeclass: default}
  - {at: 10s, launch: [{name: a}]}
  - {at: 1m, delete: [EC2NodeClass/default], purge: [NodeClaim/a]}
  - at: 3m
    expect: {exist: [EC2NodeClass/default], profiles: {node-a: 1}}
    remove: [i-a]
  - at: 5m
    expect: {gone: [EC2NodeClass/default], profiles: {}}
