apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: seaweedfs
spec:
  serviceName: seaweedfs
  selector:
    matchLabels: { app.kubernetes.io/name: seaweedfs }
  template:
    metadata:
      labels: { app.kubernetes.io/name: seaweedfs }
    spec:
      containers:
        - name: store
          image: chrislusf/seaweedfs:4.18
          ports:
            - { name: store, containerPort: 8333 }
          command:
            - weed
            - server
            - -dir=/data
            # Expose only the S3 API: the filer would list clips without authentication.
            - -ip=127.0.0.1
            - -s3
            - -s3.ip.bind=0.0.0.0
            - -s3.port.iceberg=0
            - -master.peers=none
            - -master.volumeSizeLimitMB=1024
            - -volume.max=0
          lifecycle:
            postStart:
              exec:
                command:
                  - sh
                  - -c
                  - |
                    run_command() { echo "$1" | weed shell -master=127.0.0.1:9333; }
                    until run_command s3.bucket.list | grep -q upstander; do
                      run_command "s3.bucket.create -name upstander"
                      sleep 1
                    done
          env:
            - { name: HOME, value: /tmp }
            - name: AWS_ACCESS_KEY_ID
              valueFrom: { secretKeyRef: { name: upstander, key: AWS_ACCESS_KEY_ID } }
            - name: AWS_SECRET_ACCESS_KEY
              valueFrom: { secretKeyRef: { name: upstander, key: AWS_SECRET_ACCESS_KEY } }
          resources:
            requests: { cpu: 100m, memory: 256Mi }
            limits: { memory: 2Gi }
          volumeMounts:
            - { name: data, mountPath: /data }
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 30Gi }
---
apiVersion: v1
kind: Service
metadata:
  name: seaweedfs
spec:
  selector: { app.kubernetes.io/name: seaweedfs }
  ports:
    - { port: 8333 }
