{{- $rollout := include "nodeward.rollout" . | fromYaml }}
{{- if $rollout }}
{{- $name := printf "%s-release-all" (include "nodeward.name" . | trunc 51 | trimSuffix "-") }}
{{- /* After the delete, so that the Job can tell an uninstall from a rendered chart that was applied with its hooks. */}}
{{- $hook := dict "helm.sh/hook" "post-delete" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
{{- $hasAccount := or .Values.rbac.create .Values.serviceAccount.create }}
{{- if $hasAccount }}
# The controller's account has been deleted by the time the Job runs.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "nodeward.labels" . | nindent 4 }}
  annotations: {{ toJson $hook }}
---
{{- end }}
{{- if .Values.rbac.create }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels:
    {{- include "nodeward.labels" . | nindent 4 }}
  annotations: {{ toJson $hook }}
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [nodeward]
    verbs: [get]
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
  # A Job cannot be changed, so one that stayed would fail the next apply of a rendered chart.
  ttlSecondsAfterFinished: 600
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
      serviceAccountName: {{ ternary $name (include "nodeward.serviceAccountName" .) (not (empty $hasAccount)) }}
      {{- include "nodeward.podSettings" . | nindent 6 }}
      {{- with .Values.dnsPolicy }}
      dnsPolicy: {{ . }}
      {{- end }}
      {{- with .Values.extraVolumes }}
      volumes: {{ toJson . }}
      {{- end }}
      containers:
        - name: release-all
          args: [rollout, release-all, --after-uninstall]
          {{- with .Values.extraVolumeMounts }}
          volumeMounts: {{ toJson . }}
          {{- end }}
          {{- include "nodeward.containerSettings" . | nindent 10 }}
{{- end }}
