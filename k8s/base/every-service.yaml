apiVersion: apps/v1
kind: Deployment
metadata: { name: any }
spec:
  strategy:
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
  template:
    spec:
      # Longer than UPSTANDER_DRAIN_S plus the gateway's preStop delay.
      terminationGracePeriodSeconds: 40
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/part-of: upstander }
          matchLabelKeys: [app.kubernetes.io/name]
      containers:
        - name: upstander
          ports:
            - { name: http, containerPort: 8000 }
          # The gateway listens only after the database is migrated.
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
