# kmem watch on every node, with its alerts and its dashboard: kubectl apply -k on this directory.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: kmem

images:
  - name: kmem
    newName: kmem # set this to where you have pushed the image

resources:
  - kubernetes/namespace.yaml
  - kubernetes/daemonset.yaml
  - kubernetes/networkpolicy.yaml
  # These two are the Prometheus Operator's kinds.
  - kubernetes/podmonitor.yaml
  - kubernetes/prometheusrule.yaml

labels:
  - pairs:
      # kube-prometheus-stack takes only what has the name of its Helm release here.
      release: kube-prometheus-stack

configMapGenerator:
  - name: kmem-dashboard
    files: [grafana/kmem.json]
    options:
      disableNameSuffixHash: true
      labels:
        grafana_dashboard: "1"
