# kmem watch on every node.
# It needs Kubernetes 1.31, containerd 2.0 or CRI-O 1.30, and Linux 5.12, for recursiveReadOnly.
# docs/nodes.md says what to change for older ones.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: kmem
  labels:
    app.kubernetes.io/name: kmem
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: kmem
  template:
    metadata:
      labels:
        app.kubernetes.io/name: kmem
      # For a Prometheus that finds pods by these. The Prometheus Operator takes podmonitor.yaml.
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9917"
    spec:
      hostPID: true
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      containers:
        - name: kmem
          image: kmem:latest
          imagePullPolicy: IfNotPresent
          args: [watch, --listen, ":9917", --dir, /var/lib/kmem, --keep, 512M]
          ports:
            - name: metrics
              containerPort: 9917
          readinessProbe:
            httpGet:
              path: /metrics
              port: metrics
            periodSeconds: 10
            timeoutSeconds: 5
          # kmem sizes its rings and maps to fit this limit.
          resources:
            requests:
              cpu: 10m
              memory: 96Mi
            limits:
              cpu: "1"
              memory: 256Mi
          securityContext:
            runAsUser: 0
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add:
                - SYS_ADMIN # the scan and sampling
                - SYS_PTRACE # finding the host's cgroup namespace, through its first process
                - SYSLOG # the kernel's symbols
            # The runtime's own profile forbids looking at a process outside the container.
            appArmorProfile:
              type: Unconfined
            seLinuxOptions:
              type: spc_t
            seccompProfile:
              type: RuntimeDefault
          volumeMounts:
            - name: history
              mountPath: /var/lib/kmem
            - name: cgroups
              mountPath: /host/sys/fs/cgroup
              readOnly: true
              recursiveReadOnly: Enabled
            - name: tracefs
              mountPath: /host/sys/kernel/tracing
              readOnly: true
              recursiveReadOnly: Enabled
            - name: container-logs
              mountPath: /host/var/log/containers
              readOnly: true
              recursiveReadOnly: Enabled
            - name: containerd
              mountPath: /host/run/containerd/io.containerd.runtime.v2.task
              readOnly: true
              recursiveReadOnly: Enabled
            - name: cri-o
              mountPath: /host/var/lib/containers/storage/overlay-containers
              readOnly: true
              recursiveReadOnly: Enabled
      volumes:
        - name: history
          emptyDir:
            sizeLimit: 1Gi
        - name: cgroups
          hostPath:
            path: /sys/fs/cgroup
            type: Directory
        - name: tracefs
          hostPath:
            path: /sys/kernel/tracing
            type: Directory
        # Only the names of its links are read, which are the containers'.
        - name: container-logs
          hostPath:
            path: /var/log/containers
            type: DirectoryOrCreate
        # These two tell the images. With k3s or k0s, /run/k3s or /run/k0s takes the place of /run.
        - name: containerd
          hostPath:
            path: /run/containerd/io.containerd.runtime.v2.task
            type: DirectoryOrCreate
        - name: cri-o
          hostPath:
            path: /var/lib/containers/storage/overlay-containers
            type: DirectoryOrCreate
