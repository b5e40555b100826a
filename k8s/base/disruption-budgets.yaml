apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: gateway
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/name: gateway }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: video
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/name: video }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: audio
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/name: audio }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: fusion
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/name: fusion }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: alerts
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/name: alerts }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: cameras
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/name: cameras }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: recordings
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/name: recordings }
