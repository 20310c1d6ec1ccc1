version: 1
about: >-
  While we yield, AWS releases an image and Karpenter launches it. Our cached answer must not roll that back.
starter: true
config: {mode: manage}
steps:
  - classes: {default: {}}
  - {at: 1m, karpenter: true}
  - at: 2m
    alter: {/aws/service/eks/optimized-ami/1.34/amazon-linux-2023/x86_64/standard/recommended/image_id: {value: ami-x86-2}}
    patch:
      EC2NodeClass/default:
        status: {amis: [{id: ami-x86-2, requirements: [{key: kubernetes.io/arch, operator: In, values: [amd64]}]}]}
    launch: [{name: a}]
    karpenter: false
  - at: 15m
    expect: {marked: {}, fields: {EC2NodeClass/default: {/status/amis: [ami-x86-2, ami-arm-1]}}}
