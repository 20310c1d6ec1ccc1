version: 1
about: >-
  SSM names a new image before EC2 describes it. The variant is not dropped, so its nodes are not left without
  an image.
starter: true
config: {mode: manage}
steps:
  - classes: {default: {}}
  - {at: 1m, launch: [{name: a}]}
  - at: 2m
    alter: {/aws/service/eks/optimized-ami/1.34/amazon-linux-2023/x86_64/standard/recommended/image_id: {value: ami-x86-3}}
  - at: 90m
    expect: {marked: {}, said: [AMINotVisible], conditions: {default: {Ready: "True"}}}
    cloud: {images: [{id: ami-x86-3, architecture: x86_64}]}
  - at: 92m
    expect: {marked: {a: AMIDrift}, said: [image ami-x86-1 -> ami-x86-3]}
