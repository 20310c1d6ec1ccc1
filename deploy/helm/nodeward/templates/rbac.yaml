{{- if .Values.rbac.create }}
{{- $name := include "nodeward.name" . }}
{{- $karpenterLease := dig "karpenter" "lease_name" "karpenter-leader-election" .Values.config }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels:
    {{- include "nodeward.labels" . | nindent 4 }}
rules:
  - apiGroups: [karpenter.k8s.aws]
    resources: [ec2nodeclasses, awsnodetemplates]
    verbs: [get, list, watch]
  - apiGroups: [karpenter.sh]
    resources: [nodeclaims, nodepools, machines, provisioners]
    verbs: [get, list, watch]
  # To notice when one of those CRDs is installed.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames:
      - ec2nodeclasses.karpenter.k8s.aws
      - awsnodetemplates.karpenter.k8s.aws
      - nodeclaims.karpenter.sh
      - nodepools.karpenter.sh
      - machines.karpenter.sh
      - provisioners.karpenter.sh
    verbs: [list, watch]
  # To learn whether Karpenter is running, in whichever namespace.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ quote $karpenterLease }}]
    verbs: [list]
  {{- if eq (include "nodeward.mode" (list . "resolver")) "manage" }}
  # The resolver: status, hash annotations and the finalizer.
  - apiGroups: [karpenter.k8s.aws]
    resources: [ec2nodeclasses, ec2nodeclasses/status, awsnodetemplates, awsnodetemplates/status]
    verbs: [patch]
  # It re-stamps claims when the hash version changes.
  - apiGroups: [karpenter.sh]
    resources: [nodeclaims]
    verbs: [patch]
  {{- end }}
  {{- if eq (include "nodeward.mode" (list . "drift")) "manage" }}
  # The drift checker.
  - apiGroups: [karpenter.sh]
    resources: [nodeclaims/status, machines/status]
    verbs: [patch]
  {{- end }}
  {{- if eq (include "nodeward.mode" (list . "reaper")) "manage" }}
  # The reaper.
  - apiGroups: [karpenter.sh]
    resources: [nodeclaims]
    verbs: [delete]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "nodeward.metadata" . | nindent 2 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [nodeward-leader-election]
    verbs: [get, update]
  # RBAC cannot limit `create` to one name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  # The past specs of each class and pool, and the history of the nodes that went.
  - apiGroups: [apps]
    resources: [controllerrevisions]
    verbs: [list, create, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}-events
  # Where the Events of cluster-scoped objects go.
  namespace: default
  labels:
    {{- include "nodeward.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  {{- if or (ne (include "nodeward.mode" (list . "history")) "off") (include "nodeward.rollout" .) }}
  # Only an Event tells an interruption from a deletion, or says why Karpenter does not replace a released node.
  - apiGroups: [""]
    resources: [events]
    verbs: [list]
  {{- end }}
{{- $account := include "nodeward.serviceAccountName" . }}
{{ include "nodeward.binding" (dict "root" $ "account" $account "name" $name) }}
{{ include "nodeward.binding" (dict "root" $ "account" $account "name" $name "namespace" .Release.Namespace) }}
{{ include "nodeward.binding" (dict "root" $ "account" $account "name" (printf "%s-events" $name) "namespace" "default") }}
{{- end }}
