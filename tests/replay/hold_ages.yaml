version: 1
about: >-
  A release behind an alias waits until it is old enough, for scale-ups too, while the rest of the status goes its
  own way and the other architecture has a wait of its own. Nothing is written meanwhile, and AWS is asked once a minute. A later release
  does not keep the first from its turn.
starter: true
config: {mode: "off", resolver: {alias_interval: 4m}, rollout: {mode: manage}}
stock: {}
referee: {}
steps:
  - classes: {default: {}}
    pools: {default: {disruption: {budgets: [{nodes: "100%"}]}}}
    workloads: {web: {replicas: 4}}
    rollouts:
      prod:
        pools: [default]
        launches: Latest
        steps: [{nodes: 1, soak: 2m}]
        halt: {initializeWithin: 2m}
        images: {classes: [default], minimumAge: 30m}
  - at: 2m
    cloud:
      images: [{id: ami-b, name: node-b, architecture: x86_64, created: "2026-01-05T09:02:00Z", tags: {channel: stable}}]
      parameters: [{name: /aws/service/eks/optimized-ami/1.34/amazon-linux-2023/x86_64/standard/recommended/image_id, value: ami-b}]
  - at: 8m
    expect:
      fields: {EC2NodeClass/default: {/status/amis: [ami-arm-1, ami-x86-1]}}
      rollouts: {prod: {phase: Idle, ready: "True", waiting: {ami-b: 4}}}
      said: [ImageWaiting]
    workloads: {web: {replicas: 5}}
    alter: {subnet-c: {tags: {karpenter.sh/discovery: demo}}}
  - at: 12m
    expect:
      nodes: {default: {ami-x86-1: 5}}
      fields: {EC2NodeClass/default: {/status/subnets: [subnet-a, subnet-b, subnet-c]}}
      rollouts: {prod: {phase: Idle, waiting: {ami-b: 5}}}
  - at: 22m
    expect:
      calls: {"patch *": 0, "update *": 0, "ec2:DescribeImages": 10, "ssm:*": 15}
    cloud:
      images: [{id: ami-c, name: node-c, architecture: x86_64, created: "2026-01-05T09:22:00Z", tags: {channel: stable}}]
      parameters:
        - {name: /aws/service/eks/optimized-ami/1.34/amazon-linux-2023/x86_64/standard/recommended/image_id, value: ami-c}
        - {name: /aws/service/eks/optimized-ami/1.34/amazon-linux-2023/arm64/standard/recommended/image_id, value: ami-arm-2}
  - at: 31m 55s
    expect:
      fields: {EC2NodeClass/default: {/status/amis: [ami-arm-1, ami-x86-1]}}
      newNodes: {default: 0}
  - at: 35m 30s
    expect:
      fields: {EC2NodeClass/default: {/status/amis: [ami-arm-1, ami-b]}}
      newNodes: {default: 1}
      rollouts: {prod: {step: 1, waiting: {ami-arm-2: 0, ami-c: 5}}}
  - at: 50m
    expect:
      rolled: true
      nodes: {default: {ami-b: 5}}
  - at: 65m
    expect:
      rolled: true
      nodes: {default: {ami-c: 5}}
      fields: {EC2NodeClass/default: {/status/amis: [ami-arm-2, ami-c]}}
      rollouts: {prod: {waiting: {}}}
