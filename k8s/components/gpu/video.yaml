apiVersion: apps/v1
kind: Deployment
metadata:
  name: video
spec:
  replicas: 1
  # No surge: a new pod cannot be scheduled while the old pod holds the only GPU.
  strategy:
    rollingUpdate: { maxSurge: 0, maxUnavailable: 1 }
  template:
    spec:
      tolerations:
        - { key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }
      containers:
        - name: upstander
          env:
            - { name: UPSTANDER_DEVICE, value: cuda }
          resources:
            # Decoding runs on the CPU, and is the bottleneck of a GPU worker.
            requests: { cpu: "8", memory: 8Gi }
            limits: { cpu: "8", memory: 16Gi, nvidia.com/gpu: 1 }
