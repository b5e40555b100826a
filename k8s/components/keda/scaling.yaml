apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: database
  namespace: upstander
spec:
  secretTargetRef:
    - { parameter: connection, name: upstander, key: UPSTANDER_DATABASE_URL }
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: video
  namespace: upstander
spec:
  scaleTargetRef: { name: video }
  # Never scale to zero: loading the model would delay an alert.
  minReplicaCount: 1
  maxReplicaCount: 6
  triggers:
    - type: postgresql
      authenticationRef: { name: database }
      metadata:
        query: SELECT count(*) FROM jobs WHERE service = 'video' AND NOT done
        targetQueryValue: "20"
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: audio
  namespace: upstander
spec:
  scaleTargetRef: { name: audio }
  # Never scale to zero: loading the model would delay an alert.
  minReplicaCount: 1
  maxReplicaCount: 3
  triggers:
    - type: postgresql
      authenticationRef: { name: database }
      metadata:
        query: SELECT count(*) FROM jobs WHERE service = 'audio' AND NOT done
        targetQueryValue: "40"
