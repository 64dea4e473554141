apiVersion: v1
kind: Namespace
metadata:
  name: kmem
  labels:
    # For the host's pid namespace, its directories, and CAP_SYS_ADMIN.
    pod-security.kubernetes.io/enforce: privileged
