# Two documents for one Service make two revisions, which share its traffic. Each wakes and sleeps on its own.
#   curl "http://split.default.localhost:8080/[1-10]"
#   curl http://canary-split.default.localhost:8080
apiVersion: serving.knative.dev/v1
kind: Service
metadata:
  name: split
spec:
  template:
    metadata:
      name: split-old
      annotations:
        autoscaling.knative.dev/initial-scale: "0"
        autoscaling.knative.dev/window: 10s
    spec:
      containers:
        - command: [bun, server.ts]
---
apiVersion: serving.knative.dev/v1
kind: Service
metadata:
  name: split
spec:
  template:
    metadata:
      name: split-new
      annotations:
        autoscaling.knative.dev/initial-scale: "0"
        autoscaling.knative.dev/window: 10s
    spec:
      containers:
        - command: [bun, server.ts]
          env:
            - name: GREETING
              value: Bonjour
  traffic:
    - revisionName: split-old
      percent: 80
    - revisionName: split-new
      percent: 20
      tag: canary
