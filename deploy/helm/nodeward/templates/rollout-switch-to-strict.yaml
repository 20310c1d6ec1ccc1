{{- /*
Only for the upgrade that switches to the strict form. nodeward owns the fields of the entries that it wrote, so Helm
could neither change nor remove them. These hooks delete both configurations and create them again.
*/}}
{{- if (include "nodeward.rollout" . | fromYaml).strict }}
{{- $running := lookup "v1" "ConfigMap" .Release.Namespace (include "nodeward.name" .) }}
{{- if dig "data" "nodeward.toml" "" $running | contains "fixed = false" }}
{{- if .Capabilities.APIVersions.Has "nodeward.io/v1alpha1" }}
{{- range (lookup "nodeward.io/v1alpha1" "NodeRollout" "" "").items }}
{{- if dig "status" "held" 0 . }}
{{- fail (printf "The NodeRollout %s holds drifted nodes, and the switch to the strict form could free them. Switch once it is idle" .metadata.name) }}
{{- end }}
{{- end }}
{{- end }}
{{- $hook := dict "helm.sh/hook" "pre-upgrade" "helm.sh/hook-delete-policy" "before-hook-creation" }}
{{- range list "nodeward.mutating" "nodeward.validating" }}
---
{{ merge (include . $ | fromYaml) (dict "metadata" (dict "annotations" $hook)) | toYaml }}
{{- end }}
{{- end }}
{{- end }}
