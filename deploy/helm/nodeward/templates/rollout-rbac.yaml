{{- $rollout := include "nodeward.rollout" . | fromYaml }}
{{- if and $rollout .Values.rbac.create }}
{{- $name := printf "%s-rollouts" (include "nodeward.name" .) }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels:
    {{- include "nodeward.labels" . | nindent 4 }}
rules:
  - apiGroups: [nodeward.io]
    resources: [noderollouts]
    verbs: [list, watch]
  # To notice when their CRD is installed, if it is missing.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [noderollouts.nodeward.io]
    verbs: [get, list, watch]
  - apiGroups: [nodeward.io]
    resources: [noderollouts/status]
    verbs: [patch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [nodeward]
    verbs: [get, list, watch{{ if not $rollout.strict }}, patch{{ end }}]
  # To hold and release. In observe, only to undo what was done in manage.
  - apiGroups: [karpenter.sh]
    resources: [nodeclaims, nodeclaims/status]
    verbs: [patch]
  {{- if eq $rollout.mode "manage" }}
  # A bad claim that never initialized, which Karpenter would not replace.
  - apiGroups: [karpenter.sh]
    resources: [nodeclaims]
    verbs: [delete]
  {{- $imageClasses := dig "strict" "imageClasses" list $rollout }}
  {{- if or $rollout.launches $imageClasses }}
  # To put in an image that has come of age, and to go back to an earlier one. The names of copies are not known here.
  - apiGroups: [karpenter.k8s.aws]
    resources: [ec2nodeclasses/status]
    {{- if not $rollout.launches }}
    resourceNames: {{ toJson $imageClasses }}
    {{- end }}
    verbs: [patch]
  {{- end }}
  {{- if $rollout.launches }}
  # For `launches: LastGood`. The copies of classes; RBAC cannot limit these verbs to them.
  - apiGroups: [karpenter.k8s.aws]
    resources: [ec2nodeclasses]
    verbs: [create, delete]
  # The canaries, and their cordon.
  - apiGroups: [karpenter.sh]
    resources: [nodeclaims]
    verbs: [create]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [patch]
  # A DaemonSet that selects nodes by the name of their class would not run on a node from a copy.
  - apiGroups: [apps]
    resources: [daemonsets]
    verbs: [list]
  {{- end }}
  {{- end }}
  # To choose the next node, and to judge the new ones.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "nodeward.labels" . | nindent 4 }}
rules:
  # The ledger.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [nodeward-rollouts]
    verbs: [get, list, watch, update]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create]
{{- $binding := dict "root" $ "account" (include "nodeward.serviceAccountName" .) "name" $name }}
{{ include "nodeward.binding" $binding }}
{{ include "nodeward.binding" (set $binding "namespace" .Release.Namespace) }}
{{- end }}
