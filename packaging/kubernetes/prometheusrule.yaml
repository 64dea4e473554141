# The spec is prometheus/alerts.yml, which kustomize cannot include. A test keeps the two equal.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: kmem
  labels:
    app.kubernetes.io/name: kmem
spec:
  groups:
    - name: kmem
      rules:
        # What is reclaimable grows up to the limit by design, and is given back there.
        # The short range says that it has not stopped, as a container's growth does after its start.
        - alert: KmemContainerNearingLimit
          expr: >-
            sum without (kind, reclaimable) (deriv(kmem_held_bytes{reclaimable="false"}[1h]))
            * 4 * 3600 > kmem_memory_room_bytes
            and
            sum without (kind, reclaimable) (deriv(kmem_held_bytes{reclaimable="false"}[10m]))
            * 4 * 3600 > kmem_memory_room_bytes
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: >-
              Growing kernel memory will use up the room of
              {{ with $labels.namespace }}{{ . }}/{{ $labels.pod }}/{{ end }}{{ $labels.container }}
              within 4 hours.
            description: >-
              The call paths are at
              {{ if $labels.node }}http://127.0.0.1:9917/debug/pprof/heap after:
              kubectl -n kmem port-forward
              $(kubectl -n kmem get pod -o name --field-selector spec.nodeName={{ $labels.node }}) 9917
              {{- else }}http://{{ $labels.instance }}/debug/pprof/heap.{{ end }}

        # The long range says that it is much, and the short one that it has not stopped.
        - alert: KmemUnreclaimableSlabGrowing
          expr: >-
            sum by (job, instance, node)
            (delta(kmem_held_bytes{kind="slab", reclaimable="false"}[6h]))
            > 256 * 1024 * 1024
            and
            sum by (job, instance, node)
            (delta(kmem_held_bytes{kind="slab", reclaimable="false"}[30m]))
            > 4 * 1024 * 1024
          for: 1h
          labels:
            severity: warning
          annotations:
            summary: Unreclaimable slab on {{ $labels.instance }} keeps growing.
            description: >-
              The holders are at
              {{ if $labels.node }}http://127.0.0.1:9917/ after:
              kubectl -n kmem port-forward
              $(kubectl -n kmem get pod -o name --field-selector spec.nodeName={{ $labels.node }}) 9917
              {{- else }}http://{{ $labels.instance }}/.{{ end }}

        - alert: KmemDyingCgroupsPilingUp
          expr: kmem_host_dying_cgroups > 1000 and delta(kmem_host_dying_cgroups[6h]) > 100
          for: 1h
          labels:
            severity: warning
          annotations:
            summary: Removed cgroups pile up on {{ $labels.instance }}.
            description: There, kmem snapshot --view=exited shows what pins them.

        - alert: KmemSnapshotStale
          expr: kmem_snapshot_age_seconds > 1800
          for: 10m
          labels:
            severity: warning
          annotations:
            summary: kmem on {{ $labels.instance }} has taken no snapshot for half an hour.
            description: Its other alerts are blind until it does. Its log says why.

        - alert: KmemCapturesFailing
          expr: increase(kmem_capture_failures_total[30m]) > 0
          for: 35m
          labels:
            severity: warning
          annotations:
            summary: kmem on {{ $labels.instance }} cannot write its captures.
            description: The next OOM kill will have no history. Check the disk under its --dir.
