{{- $admission := include "nodeward.admission" . | fromYaml }}
{{- if and $admission .Values.rbac.create }}
{{- $name := printf "%s-admission" (include "nodeward.name" .) }}
{{- $binding := dict "root" $ "account" (include "nodeward.serviceAccountName" .) "name" $name }}
{{- if not $admission.strict }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels:
    {{- include "nodeward.labels" . | nindent 4 }}
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [nodeward]
    verbs: [get, list, watch, patch]
{{ include "nodeward.binding" $binding }}
---
{{- end }}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "nodeward.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ quote $admission.secret }}]
    # With a name, `create` allows only a server-side apply of that one Secret, in case it has been deleted.
    verbs: [get, list, watch{{ if not $admission.strict }}, patch, create{{ end }}]
{{ include "nodeward.binding" (set $binding "namespace" .Release.Namespace) }}
{{- end }}
