# Generated from actors/core/src/api by `UPDATE_CRD=1 cargo test -p nodeward-core --lib crd`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: noderollouts.nodeward.io
spec:
  group: nodeward.io
  names:
    kind: NodeRollout
    listKind: NodeRolloutList
    plural: noderollouts
    singular: noderollout
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.pool
      name: Pool
      type: string
    - jsonPath: .status.progress
      name: Progress
      type: string
    - jsonPath: .status.cause
      name: Cause
      type: string
    - jsonPath: .status.waitingFor
      name: Waiting for
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          A standing policy that holds the drifted nodes of some pools, and lets
          Karpenter replace them in steps.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: Which pools are rolled, in which steps, and what stops them.
            properties:
              approval:
                description: Makes a large change wait for `nodeward rollout approve`.
                properties:
                  above:
                    description: More drifted nodes than this need an approval.
                    minimum: 0
                    type: integer
                required:
                - above
                type: object
              edits:
                description: >-
                  Refuses an edit or deletion of a class or pool that is sure to take too many
                  nodes of these pools.
                properties:
                  denyAbove:
                    description: More nodes than this need the annotation that the refusal gives.
                    minimum: 0
                    type: integer
                required:
                - denyAbove
                type: object
              halt:
                default: {}
                description: When new nodes stop the rollout.
                properties:
                  badNodes:
                    default: 1
                    description: This many bad nodes halt the rollout.
                    minimum: 1
                    type: integer
                  initializeWithin:
                    default: 10m
                    description: A new node is bad once it, or a pod on it, has not been ready for this long.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration such as 90s, 15m, 1h30m or 3d; the units are s, m, h and d
                      rule: self.matches('^([0-9]{1,6}[smhd] ?)+$')
                    - message: must be longer than 0, or every new node is bad
                      rule: self.matches('[1-9]')
                type: object
              ignore:
                description: Drift that is not worth a replacement.
                properties:
                  fields:
                    description: >-
                      Paths in a class or a pool, such as `spec.tags` or
                      `spec.template.metadata.labels.team`.
                    items:
                      maxLength: 400
                      minLength: 1
                      type: string
                    maxItems: 100
                    type: array
                  securityGroups:
                    description: Ids, or patterns of names with * and ?.
                    items:
                      maxLength: 255
                      minLength: 1
                      type: string
                    maxItems: 100
                    type: array
                type: object
              images:
                description: >-
                  Keeps new images out of some classes' status, and so from every pool that uses
                  them.
                properties:
                  classes:
                    description: Names of `EC2NodeClasses`.
                    items:
                      maxLength: 253
                      type: string
                      x-kubernetes-validations:
                      - message: a class's name has only lower-case letters, digits, - and . (no wildcards)
                        rule: self.matches('^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$')
                    maxItems: 50
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: set
                  deny:
                    description: Images to keep out, each an id or a pattern for names with EC2's * and ?.
                    items:
                      maxLength: 128
                      minLength: 1
                      type: string
                      x-kubernetes-validations:
                      - message: this would deny every image
                        rule: "!self.matches('^[*?]+$')"
                    maxItems: 100
                    type: array
                  minimumAge:
                    description: >-
                      A newer image waits this long, from its creation in EC2 or from when the
                      class's selectors first gave it, whichever is later.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration such as 90s, 15m, 1h30m or 3d; the units are s, m, h and d
                      rule: self.matches('^([0-9]{1,6}[smhd] ?)+$')
                required:
                - classes
                type: object
              launches:
                description: >-
                  What new nodes are launched from during a rollout. `LastGood`, the default, is
                  a copy of the class as the pool last ran it well, with a boot check and a
                  rollback. `Latest` is the class as it is now.
                enum:
                - LastGood
                - Latest
                type: string
              pools:
                description: Names of NodePools. Each starts once the one before is done and has soaked.
                items:
                  maxLength: 63
                  type: string
                  x-kubernetes-validations:
                  - message: a pool's name has only lower-case letters, digits, - and . (no wildcards)
                    rule: self.matches('^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$')
                maxItems: 100
                minItems: 1
                type: array
                x-kubernetes-validations:
                - message: a pool is listed twice
                  messageExpression: "'the pool %s is listed twice'.format([self.filter(a, !self.exists_one(b, a == b))[0]])"
                  rule: self.all(a, self.exists_one(b, a == b))
              progressDeadline:
                description: >-
                  A rollout that makes no progress for this long gets the condition `Stalled`.
                  The default is 2h.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration such as 90s, 15m, 1h30m or 3d; the units are s, m, h and d
                  rule: self.matches('^([0-9]{1,6}[smhd] ?)+$')
                - message: must be longer than 0, or every rollout is stalled
                  rule: self.matches('[1-9]')
              steps:
                default:
                - nodes: 1
                  soak: 15m
                - nodes: 25%
                  soak: 30m
                description: For each pool. Steps are cumulative, and the rest of the nodes follow the last.
                items:
                  properties:
                    nodes:
                      description: >-
                        How many new nodes there are once the step is done, as a count or a share of
                        those that drifted.
                      pattern: ^[0-9]{1,3}%$
                      x-kubernetes-int-or-string: true
                      x-kubernetes-validations:
                      - message: must be a count of at least 1, without quotes, or a whole share from 1% to 100%
                        messageExpression: "'%s is not a count of at least 1, without quotes, or a whole share from 1%% to 100%%'.format([self])"
                        rule: "type(self) == int ? self >= 1 : self.endsWith('%') && [int(self.replace('%', ''))].all(share, share >= 1 && share <= 100)"
                    soak:
                      description: How long the new nodes must be seen healthy before the next step.
                      maxLength: 32
                      type: string
                      x-kubernetes-validations:
                      - message: must be a duration such as 90s, 15m, 1h30m or 3d; the units are s, m, h and d
                        rule: self.matches('^([0-9]{1,6}[smhd] ?)+$')
                  required:
                  - nodes
                  - soak
                  type: object
                maxItems: 10
                minItems: 1
                type: array
                x-kubernetes-validations:
                - message: >-
                    steps are cumulative and must not shrink, but a count is smaller than an
                    earlier one
                  rule: self.map(s, type(s.nodes) == int, int(s.nodes)).isSorted()
                - message: >-
                    steps are cumulative and must not shrink, but a share is smaller than an
                    earlier one
                  rule: >-
                    self.map(s, type(s.nodes) == string && s.nodes.endsWith('%'),
                    int(s.nodes.replace('%', ''))).isSorted()
            required:
            - pools
            type: object
          status:
            description: Shows progress, which is stored in the ConfigMap nodeward-rollouts.
            properties:
              badNodes:
                description: >-
                  The new nodes that failed and still exist, each with its claim, node, signal
                  and message.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              blocked:
                description: Released nodes that Karpenter cannot replace, with their blockers.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              cause:
                description: Why the rollout has halted, or else why nodes have drifted.
                type: string
              change:
                description: "With `launches: LastGood`, what the halted change consists of and who made it."
                type: string
              conditions:
                description: "`Ready` is True once a dry run has shown that the webhook blocks Karpenter's `Drifted` condition. `Stalled` is present while the rollout has made no progress for `progressDeadline`. `LaunchesProtected` is present, and False, while a pool with `launches: LastGood` has no copy that it can use."
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              drifted:
                description: "Drifted nodes that still exist and are not draining: the held and the released."
                type: integer
              held:
                description: Drifted nodes that Karpenter may not replace yet.
                type: integer
              ignored:
                description: >-
                  Nodes that stay held because only ignored security groups differ. No other
                  count includes them.
                type: integer
              images:
                description: >-
                  For each class and variant, the image in force, the one that waits, and those
                  that are kept out.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              new:
                description: Nodes on trial that count towards the present step.
                type: integer
              observedGeneration:
                description: The generation of the spec that this status is for.
                type: integer
              phase:
                description: "`Idle`, `AwaitingApproval`, `Progressing`, `Paused` or `Halted`."
                type: string
              pool:
                description: The pool that has halted, or else the one whose turn it is.
                type: string
              pools:
                description: The target, step and counts of each pool.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              progress:
                description: Nodes gone, of those that drifted, as `3/10`.
                type: string
              released:
                description: Drifted nodes that Karpenter may replace now.
                type: integer
              soakEnds:
                description: When the soak ends, if nothing interrupts it.
                format: date-time
                type: string
              step:
                description: That pool's step, from 1.
                type: integer
              steps:
                description: How many steps a pool has, counting the rest of the nodes as the last.
                type: integer
              stop:
                description: >-
                  Identifies the present pause or halt. The annotation nodeward.io/resume quotes
                  it.
                type: string
              target:
                description: >-
                  Identifies what the pools are drifting towards. The annotation
                  nodeward.io/approve quotes it.
                type: string
              total:
                description: Nodes that have drifted since the target last changed, gone or not.
                type: integer
              waitingFor:
                description: What must happen before the rollout goes on.
                type: string
              waitingReason:
                description: The same as one word, such as `Soak`, `Budget` or `Capacity`.
                type: string
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
