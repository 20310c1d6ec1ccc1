apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "nodeward.metadata" . | nindent 2 }}
data:
  nodeward.toml: |
    {{- include "nodeward.config" . | nindent 4 }}
