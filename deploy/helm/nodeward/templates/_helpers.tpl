{{- define "nodeward.name" -}}
{{- $name := ternary .Release.Name (printf "%s-nodeward" .Release.Name) (contains "nodeward" .Release.Name) -}}
{{- $name | trunc 63 | trimSuffix "-" -}}
{{- end -}}

{{- define "nodeward.serviceAccountName" -}}
{{- .Values.serviceAccount.name | default (include "nodeward.name" .) -}}
{{- end -}}

{{- define "nodeward.selectorLabels" -}}
app.kubernetes.io/name: nodeward
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "nodeward.labels" -}}
{{ include "nodeward.selectorLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end -}}

{{/* Name, namespace and labels of an object in the release's namespace. Ends inside `labels`. */}}
{{- define "nodeward.metadata" -}}
name: {{ include "nodeward.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "nodeward.labels" . | nindent 2 }}
{{- end -}}

{{- define "nodeward.image" -}}
{{- with .Values.image -}}
{{- if .digest -}}
{{ .repository }}@{{ .digest }}
{{- else -}}
{{ .repository }}:{{ .tag | default $.Chart.AppVersion }}
{{- end -}}
{{- end -}}
{{- end -}}

{{/* One job's mode. Takes (list $ "job"). */}}
{{- define "nodeward.mode" -}}
{{- $values := (first .).Values -}}
{{- dig (last .) "mode" $values.mode $values.config -}}
{{- end -}}

{{/* The config file. */}}
{{- define "nodeward.config" -}}
{{- $fixed := dict
  "version" 1
  "cluster_name" (required "Set clusterName to the name of the EKS cluster" .Values.clusterName)
  "mode" .Values.mode
  "metrics_port" .Values.ports.metrics
  "health_probe_port" .Values.ports.health
  "leader_election" (dict "enabled" true "namespace" .Release.Namespace) -}}
{{- include "nodeward.toml" (list "" (merge $fixed .Values.config)) | trim -}}
{{- end -}}

{{/* A TOML table, from (list "prefix." map). Helm's toToml would write the integer 50 as 50.0. */}}
{{- define "nodeward.toml" -}}
{{- $prefix := first . -}}
{{- range $key, $value := last . -}}
{{- if not (kindIs "map" $value) }}
{{ ternary $key (quote $key) (regexMatch "^[a-z_]+$" $key) }} = {{ toRawJson $value }}
{{- end -}}
{{- end -}}
{{- range $key, $value := last . -}}
{{- if kindIs "map" $value }}

[{{ $prefix }}{{ $key }}]
{{- include "nodeward.toml" (list (printf "%s%s." $prefix $key) $value) -}}
{{- end -}}
{{- end -}}
{{- end -}}
