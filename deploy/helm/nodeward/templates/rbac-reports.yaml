{{- if .Values.rbac.create }}
# What `explain`, `plan`, `audit` and `snapshot` read. The chart binds it to no one.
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
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list]
  - apiGroups: [apps]
    resources: [controllerrevisions]
    verbs: [list]
{{- end }}
