{{- with $rollout := include "nodeward.rollout" . | fromYaml }}
{{- if semverCompare "<1.30.0-0" $.Capabilities.KubeVersion.Version }}
{{- fail "rollout.enabled needs Kubernetes 1.30: without matchConditions, no node could launch while nodeward is down" }}
{{- end }}
{{- $labels := include "nodeward.labels" $ | fromYaml }}
{{- $crd := $.Files.Get "rollout/crd.yaml" | fromYaml }}
{{- $_ := merge $crd.metadata (dict "labels" $labels "annotations" (dict "helm.sh/resource-policy" "keep")) }}
# It outlives the release, since deleting it would delete every NodeRollout.
{{ toYaml $crd }}
---
# The name is fixed, so that `nodeward rollout release-all` finds it in an emergency. Unless the form is strict it has no
# `webhooks` here, and so an upgrade or a sync leaves nodeward's alone.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: nodeward
  labels: {{ toJson $labels }}
{{- with $strict := .strict }}
  {{- with .annotations }}
  annotations: {{ toJson . }}
  {{- end }}
{{- if not .pools }}
{{- fail "Set rollout.strict.pools to the pools that may be held" }}
{{- end }}
{{- if not (or .caBundle .annotations) }}
{{- fail "Set rollout.strict.caBundle, or rollout.strict.annotations that have it injected" }}
{{- end }}
{{- if eq $rollout.mode "manage" }}
webhooks:
{{- $subjects := dict "drift" .pools "counters" .crowdedPools "subnets" .crowdedClasses "images" .imageClasses }}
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
{{- end }}
{{- end }}
