{{- if (.Values.networkPolicy).enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "nodeward.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "nodeward.selectorLabels" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: health}]
    - ports: [{port: metrics}]
      {{- with .Values.networkPolicy.metricsFrom }}
      from: {{ toJson . }}
      {{- end }}
    {{- if include "nodeward.admission" . }}
    - ports: [{port: admission}]
      {{- with .Values.networkPolicy.admissionFrom }}
      from: {{ toJson . }}
      {{- end }}
    {{- end }}
{{- end }}
