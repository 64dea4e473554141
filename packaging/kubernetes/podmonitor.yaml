# Has the Prometheus Operator scrape daemonset.yaml. Put both in one namespace.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: kmem
  labels:
    app.kubernetes.io/name: kmem
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: kmem
  podMetricsEndpoints:
    - port: metrics
      interval: 30s
      # "pod" and "container" must stay those that hold the memory, and not become kmem's own.
      honorLabels: true
      relabelings:
        - action: labeldrop
          regex: pod|container|namespace
        - sourceLabels: [__meta_kubernetes_pod_node_name]
          targetLabel: instance
