{{- /* Written by scripts/chart.ts. Do not edit. */}}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata:
  name: rouse
  labels:
    app.kubernetes.io/name: rouse
spec:
  controller: rouse.dev/gateway
{{- if $.Values.gatewayApi }}
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata:
  name: rouse
  labels:
    app.kubernetes.io/name: rouse
spec:
  controllerName: rouse.dev/gateway
{{- end }}
