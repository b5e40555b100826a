apiVersion: apps/v1
kind: Deployment
metadata:
  name: video
spec:
  replicas: 2
  selector:
    matchLabels: { app.kubernetes.io/name: video }
  template:
    metadata:
      labels: { app.kubernetes.io/name: video }
    spec:
      containers:
        - name: upstander
          image: upstander-video
          resources:
            requests: { cpu: "2", memory: 2Gi, ephemeral-storage: 2Gi }
            # The CPU limit determines the number of threads and decoder processes.
            limits: { cpu: "2", memory: 6Gi }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: audio
spec:
  replicas: 2
  selector:
    matchLabels: { app.kubernetes.io/name: audio }
  template:
    metadata:
      labels: { app.kubernetes.io/name: audio }
    spec:
      containers:
        - name: upstander
          image: upstander-audio
          resources:
            requests: { cpu: 500m, memory: 1Gi, ephemeral-storage: 1Gi }
            limits: { cpu: "1", memory: 2Gi }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: fusion
spec:
  replicas: 2
  selector:
    matchLabels: { app.kubernetes.io/name: fusion }
  template:
    metadata:
      labels: { app.kubernetes.io/name: fusion }
    spec:
      containers:
        - name: upstander
          image: upstander-fusion
          resources:
            requests: { cpu: 100m, memory: 128Mi }
            limits: { memory: 512Mi }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: alerts
spec:
  replicas: 2
  selector:
    matchLabels: { app.kubernetes.io/name: alerts }
  template:
    metadata:
      labels: { app.kubernetes.io/name: alerts }
    spec:
      containers:
        - name: upstander
          image: upstander-alerts
          resources:
            requests: { cpu: 100m, memory: 128Mi }
            limits: { memory: 512Mi }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cameras
spec:
  replicas: 2
  selector:
    matchLabels: { app.kubernetes.io/name: cameras }
  template:
    metadata:
      labels: { app.kubernetes.io/name: cameras }
    spec:
      containers:
        - name: upstander
          image: upstander-cameras
          resources:
            # Sized for 40 cameras. The limit lets one replica run all 40 while the other is down.
            requests: { cpu: 500m, memory: 2Gi }
            limits: { memory: 5Gi }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: recordings
spec:
  replicas: 2
  selector:
    matchLabels: { app.kubernetes.io/name: recordings }
  template:
    metadata:
      labels: { app.kubernetes.io/name: recordings }
    spec:
      containers:
        - name: upstander
          image: upstander-recordings
          resources:
            # Clips and previews are encoded in /tmp, on the node's disk, before they are stored.
            requests: { cpu: 500m, memory: 512Mi, ephemeral-storage: 2Gi }
            limits: { memory: 4Gi }
