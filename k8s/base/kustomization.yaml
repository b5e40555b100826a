apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: upstander
resources:
  - namespace.yaml
  - migrate.yaml
  - gateway.yaml
  - ingress.yaml
  - workers.yaml
  - disruption-budgets.yaml
  - network-policies.yaml
labels:
  - pairs: { app.kubernetes.io/part-of: upstander }
    includeTemplates: true
patches:
  - path: every-pod.yaml
    target: { kind: Deployment|Job }
  - path: every-service.yaml
    target: { kind: Deployment }
  - path: every-worker.yaml
    target: { kind: Deployment, name: video|audio|fusion|alerts|cameras|recordings }
configMapGenerator:
  - name: settings
    literals:
      - UPSTANDER_BLOB_URL=s3://upstander
