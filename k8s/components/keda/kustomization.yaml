# Scales on the jobs table. The Redis queues hold only wake-up messages, never the backlog.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - scaling.yaml
patches:
  # Otherwise each `kubectl apply` would reset the replica count that KEDA set.
  - target: { kind: Deployment, name: video|audio }
    patch: '[{"op": "remove", "path": "/spec/replicas"}]'
