{{- with include "nodeward.admission" . | fromYaml }}
{{- if and (not .mode) (semverCompare "<1.30.0-0" $.Capabilities.KubeVersion.Version) }}
{{- fail "admission.warnOnEdits needs Kubernetes 1.30: without matchConditions, Karpenter's writes would wait for nodeward" }}
{{- end }}
{{- $labels := include "nodeward.labels" $ | fromYaml }}
# The other Service also lists pods that are not ready.
apiVersion: v1
kind: Service
metadata:
  name: {{ .service }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{ toJson $labels }}
spec:
  selector:
    {{- include "nodeward.selectorLabels" $ | nindent 4 }}
  ports:
    - name: admission
      port: 443
      targetPort: admission
{{- if not .strict }}
---
# nodeward fills it. The chart makes it, so that an uninstall deletes it.
apiVersion: v1
kind: Secret
metadata:
  name: {{ .secret }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{ toJson $labels }}
{{- end }}
---
# The check of edits. Unless the form is strict, nodeward writes the entry while a warning or a limit asks for it.
{{ include "nodeward.validating" $ }}
{{- end }}
