version: 1
about: >-
  A profile with the name that Karpenter used before v1.7 is kept while it serves, and collected after a role
  change.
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
  - at: 2h
    expect: {conditions: {default: {Ready: "True"}}, calls: {"iam:Create*": 0, iam:GetInstanceProfile: 1}}
    classes: {default: {role: node-b}}
  - at: 3h 31m
    expect: {profiles: {node-b: 1}}
