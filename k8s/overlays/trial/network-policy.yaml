apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: into-the-stores
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/component: store }
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: { app.kubernetes.io/part-of: upstander }
      ports:
        - { port: 5432 }
        - { port: 6379 }
        - { port: 8333 }
    - from:
        - namespaceSelector:
            matchLabels: { kubernetes.io/metadata.name: keda }
      ports:
        - { port: 5432 }
