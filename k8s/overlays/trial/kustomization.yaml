# Includes one instance each of PostgreSQL, Redis and S3, with no backups.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: upstander
resources:
  - ../../base
  - postgres.yaml
  - redis.yaml
  - seaweedfs.yaml
  - network-policy.yaml
replicas:
  - { name: gateway, count: 1 }
  - { name: video, count: 1 }
  - { name: audio, count: 1 }
  - { name: fusion, count: 1 }
  - { name: alerts, count: 1 }
  - { name: cameras, count: 1 }
  - { name: recordings, count: 1 }
images:
  # With no tag, Kubernetes would try to pull an image that is already loaded into the cluster.
  - { name: upstander-gateway, newTag: trial }
  - { name: upstander-video, newTag: trial }
  - { name: upstander-audio, newTag: trial }
  - { name: upstander-fusion, newTag: trial }
  - { name: upstander-alerts, newTag: trial }
  - { name: upstander-cameras, newTag: trial }
  - { name: upstander-recordings, newTag: trial }
configMapGenerator:
  - name: settings
    behavior: merge
    literals:
      - AWS_ENDPOINT_URL=http://seaweedfs:8333
      - AWS_ALLOW_HTTP=true
patches:
  - path: every-store.yaml
    target: { kind: StatefulSet }
  - target: { kind: Ingress }
    patch: '{$patch: delete, apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: any}}'
