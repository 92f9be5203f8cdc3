# Serve the examples with `npm start`, which puts `bun` on the PATH for them.
# No process runs until the first request, and it stops 10 s after the last one.
#   curl http://hello.default.localhost:8080
# Change the greeting and save: the next request is answered by a new revision.
apiVersion: serving.knative.dev/v1
kind: Service
metadata:
  name: hello
spec:
  template:
    metadata:
      annotations:
        autoscaling.knative.dev/initial-scale: "0"
        autoscaling.knative.dev/window: 10s
    spec:
      containers:
        - command: [bun, server.ts]
          env:
            - name: GREETING
              value: Hello
