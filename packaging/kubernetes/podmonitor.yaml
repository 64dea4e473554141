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
      # "namespace", "pod" and "container" must name who holds the memory, and not kmem itself.
      honorLabels: true
      relabelings:
        - action: labeldrop
          regex: pod|container|namespace
        - sourceLabels: [__meta_kubernetes_pod_node_name]
          targetLabel: instance
        # The alerts tell by this label that the way to the pages is kubectl port-forward.
        - sourceLabels: [__meta_kubernetes_pod_node_name]
          targetLabel: node
