version: 1
about: >-
  An actor that keeps failing ends the process, so that a standby gets its turn.
starter: true
config: {mode: manage}
steps:
  - classes: {default: {}}
  - {at: 40s, sabotage: {drift: panic}}
  - {at: 80s, sabotage: {drift: panic}}
  - {at: 120s, sabotage: {drift: panic}}
  - {at: 160s, sabotage: {drift: panic}}
  - {at: 200s, sabotage: {drift: panic}}
  - {at: 240s, sabotage: {drift: panic}}
  - {at: 280s, sabotage: {drift: panic}}
  - {at: 320s, sabotage: {drift: panic}}
  - {at: 360s, sabotage: {drift: panic}}
  - {at: 400s, sabotage: {drift: panic}}
  - at: 440s
    expect: {gaveUp: false, restarts: {drift: 10}}
    sabotage: {drift: panic}
  - at: 441s
    expect: {gaveUp: true}
