# Each process takes one request at a time, for a second. A burst waits in the queue while up to five start.
#   curl --parallel --parallel-immediate "http://slow.default.localhost:8080/[1-20]"
apiVersion: serving.knative.dev/v1
kind: Service
metadata:
  name: slow
spec:
  template:
    metadata:
      annotations:
        autoscaling.knative.dev/initial-scale: "0"
        autoscaling.knative.dev/max-scale: "5"
        autoscaling.knative.dev/window: 10s
    spec:
      containerConcurrency: 1
      containers:
        - command: [bun, server.ts]
          env:
            - name: WORK_MS
              value: "1000"
