# Deny all ingress and egress except DNS and the traffic that the other policies allow.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: only-dns
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  egress:
    - ports:
        - { protocol: UDP, port: 53 }
        - { protocol: TCP, port: 53 }
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: into-the-gateway
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: gateway }
  policyTypes: [Ingress]
  ingress:
    # Set this label on the namespaces of the ingress controller and of Prometheus.
    - from:
        - namespaceSelector:
            matchLabels: { upstander-client: "true" }
      ports:
        - { port: 8000 }
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: out-to-storage
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/part-of: upstander }
  policyTypes: [Egress]
  egress:
    # Any address except link-local ones, where cloud metadata services expose node credentials.
    - to:
        - namespaceSelector: {}
        - ipBlock: { cidr: 0.0.0.0/0, except: [169.254.0.0/16] }
      ports:
        - { port: 5432 } # PostgreSQL
        - { port: 6379 } # Redis
        - { port: 443 } # S3, and model downloads
        - { port: 8333 } # The S3 API of SeaweedFS
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: out-to-receivers
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: alerts }
  policyTypes: [Egress]
  egress:
    # Any port. The alerts service itself enforces UPSTANDER_WEBHOOK_ALLOW.
    - to:
        - namespaceSelector: {}
        - ipBlock: { cidr: 0.0.0.0/0, except: [169.254.0.0/16] }
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: out-to-cameras
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: cameras }
  policyTypes: [Egress]
  egress:
    # Any port, because cameras and recorders differ. Restrict the CIDR to the camera network.
    - to:
        - namespaceSelector: {}
        - ipBlock: { cidr: 0.0.0.0/0, except: [169.254.0.0/16] }
