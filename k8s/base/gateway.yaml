apiVersion: apps/v1
kind: Deployment
metadata:
  name: gateway
spec:
  replicas: 2
  selector:
    matchLabels: { app.kubernetes.io/name: gateway }
  template:
    metadata:
      labels: { app.kubernetes.io/name: gateway }
    spec:
      containers:
        - name: upstander
          image: upstander-gateway
          # Not /readyz, which fails while any worker is down: uploads can still be queued then.
          readinessProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            # The ingress controller keeps routing requests here until its endpoints are updated.
            preStop: { exec: { command: [sleep, "10"] } }
          resources:
            # An upload is spooled on the node's disk before it is stored in S3.
            requests: { cpu: 500m, memory: 256Mi, ephemeral-storage: 10Gi }
            limits: { memory: 1Gi }
---
apiVersion: v1
kind: Service
metadata:
  name: gateway
spec:
  selector: { app.kubernetes.io/name: gateway }
  ports:
    - { name: http, port: 8000, targetPort: http }
