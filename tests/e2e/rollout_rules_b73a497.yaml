# The ClusterRole that the chart of release b73a497 gave to rollouts that manage.
- {apiGroups: [nodeward.io], resources: [noderollouts], verbs: [list]}
- {apiGroups: [nodeward.io], resources: [noderollouts/status], verbs: [patch]}
- {apiGroups: [admissionregistration.k8s.io], resources: [mutatingwebhookconfigurations], resourceNames: [nodeward], verbs: [get, patch]}
- {apiGroups: [karpenter.sh], resources: [nodeclaims, nodeclaims/status], verbs: [patch]}
- {apiGroups: [karpenter.sh], resources: [nodeclaims], verbs: [delete]}
- {apiGroups: [karpenter.k8s.aws], resources: [ec2nodeclasses/status], verbs: [patch]}
- {apiGroups: [""], resources: [nodes], verbs: [get]}
- {apiGroups: [""], resources: [pods], verbs: [list]}
- {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list]}
