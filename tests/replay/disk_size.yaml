version: 1
about: >-
  A larger disk drifts a node. Another spelling of the same size does not.
starter: true
config: {mode: manage}
steps:
  - classes:
      grown: {blockDeviceMappings: [{deviceName: /dev/xvda, ebs: {volumeSize: 100Gi}}]}
      respelt: {blockDeviceMappings: [{deviceName: /dev/xvda, ebs: {volumeSize: 1024Gi}}]}
  - {at: 1m, launch: [{name: a, pool: NodePool/grown}, {name: b, pool: NodePool/respelt}]}
  - at: 2m
    classes:
      grown: {blockDeviceMappings: [{deviceName: /dev/xvda, ebs: {volumeSize: 200Gi}}]}
      respelt: {blockDeviceMappings: [{deviceName: /dev/xvda, ebs: {volumeSize: 1Ti}}]}
  - at: 3m
    expect: {marked: {a: NodeClassDrift}, verdicts: {current: 1}}
