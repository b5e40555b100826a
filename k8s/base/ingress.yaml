apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: gateway
  annotations:
    # Allow a 4 GiB upload plus its form fields, streamed without buffering, and `?wait=300`.
    nginx.ingress.kubernetes.io/proxy-body-size: 4097m
    nginx.ingress.kubernetes.io/proxy-request-buffering: "off"
    nginx.ingress.kubernetes.io/proxy-read-timeout: "600"
    nginx.ingress.kubernetes.io/proxy-send-timeout: "600"
    # Traefik would otherwise serve this route over plain HTTP too.
    traefik.ingress.kubernetes.io/router.tls: "true"
spec:
  tls:
    - hosts: [upstander.example.org]
      secretName: upstander-tls
  rules:
    - host: upstander.example.org
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: { name: gateway, port: { name: http } }
