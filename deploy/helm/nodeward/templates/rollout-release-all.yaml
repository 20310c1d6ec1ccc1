{{- $rollout := include "nodeward.rollout" . | fromYaml }}
{{- if $rollout }}
{{- $name := printf "%s-release-all" (include "nodeward.name" . | trunc 51 | trimSuffix "-") }}
{{- $hook := dict "helm.sh/hook" "pre-delete" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
{{- if .Values.rbac.create }}
# An account that exists only during the uninstall, since the Job may do what the controller may not.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "nodeward.labels" . | nindent 4 }}
  annotations: {{ toJson $hook }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels:
    {{- include "nodeward.labels" . | nindent 4 }}
  annotations: {{ toJson $hook }}
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [nodeward]
    verbs: [patch]
  - apiGroups: [karpenter.sh]
    resources: [nodeclaims, machines, nodepools, provisioners]
    verbs: [list]
  - apiGroups: [karpenter.k8s.aws]
    resources: [ec2nodeclasses, awsnodetemplates]
    verbs: [list]
  {{- if $rollout.launches }}
  # To delete the copies of classes, and the canaries that are still cordoned.
  - apiGroups: [karpenter.k8s.aws]
    resources: [ec2nodeclasses]
    verbs: [delete]
  - apiGroups: [karpenter.sh]
    resources: [nodeclaims]
    verbs: [get, delete]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get]
  {{- end }}
  - apiGroups: [karpenter.sh]
    resources: [nodeclaims, nodeclaims/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list, patch]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [nodeward-rollouts]
    verbs: [list, delete]
{{ include "nodeward.binding" (dict "root" $ "account" $name "name" $name "annotations" $hook) }}
---
{{- end }}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "nodeward.labels" . | nindent 4 }}
  annotations: {{ merge (dict "helm.sh/hook-weight" "1") $hook | toJson }}
spec:
  backoffLimit: 2
  template:
    metadata:
      # Not the controller's, which its Services select.
      labels:
        {{- merge (dict "app.kubernetes.io/name" "nodeward-release-all") .Values.podLabels (.Values.commonLabels | default dict) | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      restartPolicy: Never
      serviceAccountName: {{ ternary $name (include "nodeward.serviceAccountName" .) (not (empty .Values.rbac.create)) }}
      {{- include "nodeward.podSettings" . | nindent 6 }}
      {{- with .Values.dnsPolicy }}
      dnsPolicy: {{ . }}
      {{- end }}
      {{- with .Values.extraVolumes }}
      volumes: {{ toJson . }}
      {{- end }}
      containers:
        - name: release-all
          args: [rollout, release-all]
          {{- with .Values.extraVolumeMounts }}
          volumeMounts: {{ toJson . }}
          {{- end }}
          {{- include "nodeward.containerSettings" . | nindent 10 }}
{{- end }}
