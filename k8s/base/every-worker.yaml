apiVersion: apps/v1
kind: Deployment
metadata: { name: any }
spec:
  # A new pod downloads its model before it becomes ready.
  progressDeadlineSeconds: 1800
  template:
    spec:
      containers:
        - name: upstander
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 5
