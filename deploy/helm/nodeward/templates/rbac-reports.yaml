{{- if .Values.rbac.create }}
# What `explain`, `plan`, `audit`, `history` and `snapshot` read. The chart binds it to no one.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "nodeward.name" . }}-reports
  labels:
    {{- include "nodeward.labels" . | nindent 4 }}
rules:
  - apiGroups: [karpenter.k8s.aws, karpenter.sh]
    resources: [ec2nodeclasses, nodeclaims, nodepools, awsnodetemplates, machines, provisioners]
    verbs: [get, list]
  # The commands work without the rest, and say what they could not tell.
  # Which nodes can be replaced now.
  - apiGroups: [""]
    resources: [nodes, pods]
    verbs: [list]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list]
  # Why Karpenter does not replace a node of a pool that is at its limits.
  - apiGroups: [""]
    resources: [events]
    verbs: [list]
  # All history, and the cluster name and CA bundle that Karpenter was given.
  - apiGroups: [apps]
    resources: [controllerrevisions, deployments]
    verbs: [list]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [kube-root-ca.crt]
    verbs: [get]
  # Whether nodeward is running, and has been watching since it last wrote history.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [nodeward-leader-election]
    verbs: [list]
  {{- if include "nodeward.rollout" . }}
  # What holds a node, and the steps ahead.
  - apiGroups: [nodeward.io]
    resources: [noderollouts]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [nodeward-rollouts]
    verbs: [get, list]
  {{- end }}
{{- end }}
