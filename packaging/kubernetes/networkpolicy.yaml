# The pages have no password. Only the monitoring namespace may connect, and kmem connects to nobody.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: kmem
  labels:
    app.kubernetes.io/name: kmem
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: kmem
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: monitoring # where Prometheus runs
      ports:
        - port: metrics
