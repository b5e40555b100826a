apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: redis
spec:
  serviceName: redis
  selector:
    matchLabels: { app.kubernetes.io/name: redis }
  template:
    metadata:
      labels: { app.kubernetes.io/name: redis }
    spec:
      containers:
        - name: store
          image: redis:7.2-bookworm
          ports:
            - { name: store, containerPort: 6379 }
          # The password is passed on stdin, because a command line is visible on the node.
          command:
            - sh
            - -c
            - |
              exec redis-server - --dir /tmp --save "" <<END
              requirepass $REDIS_PASSWORD
              END
          env:
            - name: REDIS_PASSWORD
              valueFrom: { secretKeyRef: { name: upstander, key: REDIS_PASSWORD } }
          resources:
            requests: { cpu: 50m, memory: 32Mi }
            limits: { memory: 256Mi }
---
apiVersion: v1
kind: Service
metadata:
  name: redis
spec:
  selector: { app.kubernetes.io/name: redis }
  ports:
    - { port: 6379 }
