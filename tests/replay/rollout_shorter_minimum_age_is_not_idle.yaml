version: 1
about: >-
  minimumAge is cut, so that the waiting image is due. From the pass that sees this the phase is not Idle.
starter: true
config: {mode: "off", rollout: {mode: manage}}
stock: {}
steps:
  - classes: {default: {amiSelectorTerms: [{tags: {channel: stable}}]}}
    cloud: {images: [{id: ami-a, name: node-a, architecture: x86_64, created: "2026-01-01T00:00:00Z", tags: {channel: stable}}]}
    workloads: {web: {replicas: 2}}
    rollouts: {prod: {pools: [default], launches: Latest, images: {classes: [default], minimumAge: 3d}}}
  - {at: 2m, cloud: {images: [{id: ami-b, name: node-b, architecture: x86_64, created: "2026-01-05T09:02:00Z", tags: {channel: stable}}]}}
  - {at: 10m, expect: {rollouts: {prod: {phase: Idle}}}, rollouts: {prod: {images: {minimumAge: 1m}}}}
  - {at: 10m 6s, expect: {rollouts: {prod: {phase: Progressing, waitingReason: ImageChange}}}}
  - {at: 12m, expect: {rollouts: {prod: {phase: Progressing, step: 1}}, notSaid: [prod Idle]}}
