apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
spec:
  # A Job is immutable, so it must be deleted before the next release is applied.
  ttlSecondsAfterFinished: 60
  backoffLimit: 20
  template:
    metadata:
      labels: { app.kubernetes.io/name: migrate }
    spec:
      restartPolicy: OnFailure
      containers:
        - name: upstander
          image: upstander-gateway
          command: [upstander, migrate]
          resources:
            requests: { cpu: 100m, memory: 128Mi }
            limits: { memory: 512Mi }
