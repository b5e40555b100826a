apiVersion: apps/v1
kind: Deployment
metadata: { name: any }
spec:
  template:
    spec:
      automountServiceAccountToken: false
      # Service links add variables named after each Service; an unknown UPSTANDER_* is an error.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: upstander
          envFrom:
            - configMapRef: { name: settings }
            - secretRef: { name: upstander }
          # These keys are listed explicitly so that a pod cannot start without them. Each replica
          # would otherwise create its own database or API key.
          env:
            - name: UPSTANDER_API_KEY
              valueFrom: { secretKeyRef: { name: upstander, key: UPSTANDER_API_KEY } }
            - name: UPSTANDER_BROKER_URL
              valueFrom: { secretKeyRef: { name: upstander, key: UPSTANDER_BROKER_URL } }
            - name: UPSTANDER_DATABASE_URL
              valueFrom: { secretKeyRef: { name: upstander, key: UPSTANDER_DATABASE_URL } }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: tmp, mountPath: /tmp }
            - { name: data, mountPath: /data }
            - { name: models, mountPath: /models }
      volumes:
        - { name: tmp, emptyDir: {} }
        - { name: data, emptyDir: {} }
        - { name: models, emptyDir: {} }
