# The entries of the webhook configuration, by the path that each is served at. The binary, or the chart in its strict
# form, adds where to call and for which pools or classes. Every default is spelled out, so what is stored equals this.
drift:
  name: drift.nodeward.io
  rules:
    - {operations: [UPDATE], apiGroups: [karpenter.sh], apiVersions: [v1], resources: [nodeclaims/status], scope: Cluster}
  failurePolicy: Fail
  # Without these, no node could be launched or terminated while nodeward is down.
  matchConditions:
    - name: marked
      expression: >-
        has(object.status) && has(object.status.conditions) &&
        object.status.conditions.exists(c, c.type == 'Drifted' && c.status == 'True')
    - name: not-released
      expression: "!has(oldObject.metadata.annotations) || !('nodeward.io/release' in oldObject.metadata.annotations)"
    - name: not-deleted
      expression: "!has(oldObject.metadata.deletionTimestamp)"
  timeoutSeconds: 5
  sideEffects: None
  admissionReviewVersions: [v1]
  matchPolicy: Equivalent
  reinvocationPolicy: Never
  namespaceSelector: {}
counters:
  name: counters.nodeward.io
  rules:
    - {operations: [UPDATE], apiGroups: [karpenter.sh], apiVersions: [v1], resources: [nodepools/status], scope: Cluster}
  failurePolicy: Ignore
  timeoutSeconds: 2
  sideEffects: None
  admissionReviewVersions: [v1]
  matchPolicy: Equivalent
  reinvocationPolicy: Never
  namespaceSelector: {}
  objectSelector: {}
subnets:
  name: subnets.nodeward.io
  rules:
    - {operations: [UPDATE], apiGroups: [karpenter.k8s.aws], apiVersions: [v1], resources: [ec2nodeclasses/status], scope: Cluster}
  failurePolicy: Ignore
  timeoutSeconds: 2
  sideEffects: None
  admissionReviewVersions: [v1]
  matchPolicy: Equivalent
  reinvocationPolicy: Never
  namespaceSelector: {}
  objectSelector: {}
images:
  name: images.nodeward.io
  rules:
    - {operations: [UPDATE], apiGroups: [karpenter.k8s.aws], apiVersions: [v1], resources: [ec2nodeclasses/status], scope: Cluster}
  failurePolicy: Ignore
  timeoutSeconds: 2
  sideEffects: None
  admissionReviewVersions: [v1]
  matchPolicy: Equivalent
  reinvocationPolicy: Never
  namespaceSelector: {}
  objectSelector: {}
launches:
  name: launches.nodeward.io
  rules:
    - {operations: [CREATE], apiGroups: [karpenter.sh], apiVersions: [v1], resources: [nodeclaims], scope: Cluster}
  failurePolicy: Ignore
  timeoutSeconds: 2
  # A replica counts the claims that it lets through for a step.
  sideEffects: NoneOnDryRun
  admissionReviewVersions: [v1]
  matchPolicy: Equivalent
  reinvocationPolicy: Never
  namespaceSelector: {}
copies:
  name: copies.nodeward.io
  rules:
    - {operations: [UPDATE], apiGroups: [karpenter.k8s.aws], apiVersions: [v1], resources: [ec2nodeclasses/status], scope: Cluster}
  failurePolicy: Ignore
  timeoutSeconds: 2
  sideEffects: None
  admissionReviewVersions: [v1]
  matchPolicy: Equivalent
  reinvocationPolicy: Never
  namespaceSelector: {}
  objectSelector:
    matchExpressions:
      - {key: nodeward.io/copy-of, operator: Exists}
