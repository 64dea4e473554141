# kmem watch on every node. Set the image to where you have pushed it.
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
          args: [watch, --listen, ":9917"]
          ports:
            - name: metrics
              containerPort: 9917
          readinessProbe:
            httpGet:
              path: /metrics
              port: metrics
            periodSeconds: 10
            timeoutSeconds: 5
          # BPF maps count against the limit too, and some of them grow with the number of CPUs.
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
            - name: host
              mountPath: /host
              readOnly: true
              # Otherwise this pod would keep the volumes of other pods from being unmounted.
              mountPropagation: HostToContainer
      volumes:
        - name: host
          hostPath:
            path: /
            type: Directory
