apiVersion: v1
kind: Service
metadata:
  {{- include "nodeward.metadata" . | nindent 2 }}
spec:
  # Each pod is scraped on its own, and one that is not ready most of all.
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    {{- include "nodeward.selectorLabels" . | nindent 4 }}
  ports:
    - name: metrics
      port: {{ .Values.ports.metrics }}
      targetPort: metrics
