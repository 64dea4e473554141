groups:
  - name: kmem
    rules:
      # What is reclaimable grows up to the limit by design, and is given back there.
      # The short range says that it has not stopped, as a container's growth does after its start.
      - alert: KmemContainerNearingLimit
        expr: >-
          sum without (kind, reclaimable)
          (predict_linear(kmem_held_bytes{reclaimable="false"}[1h], 4 * 3600))
          > kmem_memory_limit_bytes
          and
          sum without (kind, reclaimable)
          (predict_linear(kmem_held_bytes{reclaimable="false"}[10m], 4 * 3600))
          > kmem_memory_limit_bytes
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Kernel memory alone will fill the limit of {{ $labels.container }} within 4 hours.
          description: The call paths are at http://{{ $labels.instance }}/debug/pprof/heap.

      # The long range says that it is much, and the short one that it has not stopped.
      - alert: KmemUnreclaimableSlabGrowing
        expr: >-
          sum by (job, instance) (delta(kmem_held_bytes{kind="slab", reclaimable="false"}[6h]))
          > 256 * 1024 * 1024
          and
          sum by (job, instance) (delta(kmem_held_bytes{kind="slab", reclaimable="false"}[30m]))
          > 4 * 1024 * 1024
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: Unreclaimable slab on {{ $labels.instance }} keeps growing.
          description: The holders are at http://{{ $labels.instance }}/.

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
          description: Its other alerts are blind until it does. See journalctl -u kmem-watch.
