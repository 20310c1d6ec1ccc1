{{/* The two webhook configurations. They have entries only in the strict form. */}}

{{- define "nodeward.webhookMetadata" -}}
name: nodeward
labels: {{ include "nodeward.labels" . | fromYaml | toJson }}
{{- with (include "nodeward.admission" . | fromYaml).strict }}
annotations: {{ merge (dict "nodeward.io/strict" "true") (.annotations | default dict) | toJson }}
{{- end }}
{{- end -}}

{{- define "nodeward.mutating" -}}
{{- $rollout := include "nodeward.rollout" . | fromYaml -}}
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  {{- include "nodeward.webhookMetadata" . | nindent 2 }}
{{- with $rollout.strict }}
{{- if not .pools }}
{{- fail "Set rollout.strict.pools to the pools that may be held" }}
{{- end }}
{{- if not (or .caBundle .annotations) }}
{{- fail "Set rollout.strict.caBundle, or rollout.strict.annotations that have it injected" }}
{{- end }}
webhooks:
{{- /* The gate and the hold on images stay in observe, so that a switch to it frees no halted pool. */}}
{{- $subjects := dict "drift" .pools "images" .imageClasses }}
{{- if eq $rollout.mode "manage" }}
{{- $subjects = merge $subjects (dict "counters" .crowdedPools "subnets" .crowdedClasses) }}
{{- end }}
{{- if $rollout.launches }}
{{- $subjects = merge $subjects (dict "launches" .pools "copies" .pools) }}
{{- end }}
{{- range $path, $entry := $.Files.Get "rollout/webhooks.yaml" | fromYaml }}
{{- with $names := get $subjects $path }}
{{- if has $path (list "drift" "launches") }}
{{- $pools := dict "key" "karpenter.sh/nodepool" "operator" "In" "values" $names }}
{{- $_ := set $entry "objectSelector" (dict "matchExpressions" (list $pools)) }}
{{- else if ne $path "copies" }}
{{- $_ := set $entry "matchConditions" (list (dict "name" "named" "expression" (print "request.name in " (toJson $names)))) }}
{{- end }}
{{- $client := include "nodeward.clientConfig" (list $ $path) | fromYaml }}
  {{- list (set $entry "clientConfig" $client) | toYaml | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}
{{- end -}}

{{- define "nodeward.validating" -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  {{- include "nodeward.webhookMetadata" . | nindent 2 }}
{{- if (include "nodeward.admission" . | fromYaml).strict }}
webhooks:
{{- $client := include "nodeward.clientConfig" (list $ "edits") | fromYaml }}
  {{- list (set ($.Files.Get "rollout/edits.yaml" | fromYaml) "clientConfig" $client) | toYaml | nindent 2 }}
{{- end }}
{{- end -}}
