version: 1
about: >-
  A claim launched from an edit reaches us before the edit does. The class is read live before a mark, so it
  gets none.
starter: true
config: {mode: manage}
steps:
  - classes: {default: {}}
  - {at: 1m, lag: {classes: 2m}}
  - at: 2m
    say: The other leader, before it lost its Lease, published a new image.
    patch:
      EC2NodeClass/default:
        status: {amis: [{id: ami-x86-2, requirements: [{key: kubernetes.io/arch, operator: In, values: [amd64]}]}]}
    launch: [{name: a}]
  - at: 3m
    expect: {marked: {}, calls: {patch nodeclaims: 0}}
