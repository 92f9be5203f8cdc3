export const CONTEXT = { progressDeadlineMs: 600_000, probeStrategies: ["auto", "tcp"], allowHostAccess: false };

export const HELLO = `apiVersion: serving.knative.dev/v1
kind: Service
metadata:
  name: hello
spec:
  template:
    metadata:
      annotations:
        autoscaling.knative.dev/min-scale: "1"
        autoscaling.knative.dev/max-scale: "5"
    spec:
      containers:
        - image: example.com/hello:1
          env:
            - name: GREETING
              value: "grüß dich 👋"
`;
