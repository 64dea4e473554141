# For `promtool test rules`. Each series has a sample a minute.
rule_files:
  - ../../packaging/prometheus/alerts.yml
evaluation_interval: 1m

tests:
  - name: only the container whose unreclaimable kinds together will use up its room is named
    interval: 1m
    input_series:
      # Its kernel memory alone would take days to fill its limit.
      - series: kmem_held_bytes{instance="n",cgroup="/a",container="web",kind="slab",reclaimable="false"}
        values: 0+200000x90
      - series: kmem_held_bytes{instance="n",cgroup="/a",container="web",kind="stacks",reclaimable="false"}
        values: 0+200000x90
      - series: kmem_memory_room_bytes{instance="n",cgroup="/a",container="web"}
        values: 100000000-400000x90
      - series: kmem_held_bytes{instance="k",node="k",namespace="shop",pod="cart",container="api",kind="slab",reclaimable="false"}
        values: 0+200000x90
      - series: kmem_memory_room_bytes{instance="k",node="k",namespace="shop",pod="cart",container="api"}
        values: 20000000-200000x90
      - series: kmem_held_bytes{instance="n",cgroup="/roomy",kind="slab",reclaimable="false"}
        values: 0+200000x90
      - series: kmem_memory_room_bytes{instance="n",cgroup="/roomy"}
        values: 100000000-200000x90
      - series: kmem_held_bytes{instance="n",cgroup="/dentries",kind="slab",reclaimable="true"}
        values: 0+10000000x90
      - series: kmem_memory_room_bytes{instance="n",cgroup="/dentries"}
        values: 1000000x90
      - series: kmem_held_bytes{instance="n",cgroup="/quiet",kind="slab",reclaimable="false"}
        values: 900000000x90
      - series: kmem_memory_room_bytes{instance="n",cgroup="/quiet"}
        values: 0x90
      - series: kmem_held_bytes{instance="n",cgroup="/unlimited",kind="slab",reclaimable="false"}
        values: 0+10000000x90
    alert_rule_test:
      - {eval_time: 15m, alertname: KmemContainerNearingLimit}
      - eval_time: 60m
        alertname: KmemContainerNearingLimit
        exp_alerts:
          - exp_labels: {severity: warning, instance: "n", cgroup: /a, container: web}
            exp_annotations:
              summary: Growing kernel memory will use up the room of web within 4 hours.
              description: The call paths are at http://n/debug/pprof/heap.
          - exp_labels: {severity: warning, instance: k, node: k, namespace: shop, pod: cart, container: api}
            exp_annotations:
              summary: Growing kernel memory will use up the room of shop/cart/api within 4 hours.
              description: >-
                The call paths are at http://127.0.0.1:9917/debug/pprof/heap after:
                kubectl -n kmem port-forward
                $(kubectl -n kmem get pod -o name --field-selector spec.nodeName=k) 9917

  - name: a container that grows as it starts, and then stays level, is not named
    interval: 1m
    input_series:
      - series: kmem_held_bytes{instance="n",cgroup="/db",kind="slab",reclaimable="false"}
        values: 1000000 15000000 30000000x60
      - {series: 'kmem_memory_room_bytes{instance="n",cgroup="/db"}', values: 100000000x62}
    alert_rule_test:
      - {eval_time: 12m, alertname: KmemContainerNearingLimit}
      - {eval_time: 17m, alertname: KmemContainerNearingLimit}
      - {eval_time: 20m, alertname: KmemContainerNearingLimit}

  - name: slab must be unreclaimable, and still be growing
    interval: 1m
    input_series:
      - series: kmem_held_bytes{instance="leaks",kind="slab",reclaimable="false"}
        values: 0+1000000x420
      - series: kmem_held_bytes{instance="caches",kind="slab",reclaimable="true"}
        values: 0+9000000x420
      - series: kmem_held_bytes{instance="quiet",kind="slab",reclaimable="false"}
        values: 900000000x420
      - series: kmem_held_bytes{instance="stepped",kind="slab",reclaimable="false"}
        values: 0x200 900000000x220
    alert_rule_test:
      - eval_time: 7h
        alertname: KmemUnreclaimableSlabGrowing
        exp_alerts:
          - exp_labels: {severity: warning, instance: leaks}
            exp_annotations:
              summary: Unreclaimable slab on leaks keeps growing.
              description: The holders are at http://leaks/.

  - name: dying cgroups must be many, and becoming more
    interval: 1m
    input_series:
      - {series: 'kmem_host_dying_cgroups{instance="piles"}', values: 0+5x420}
      - {series: 'kmem_host_dying_cgroups{instance="few"}', values: 0+1x420}
      - {series: 'kmem_host_dying_cgroups{instance="quiet"}', values: 3000x420}
    alert_rule_test:
      - eval_time: 7h
        alertname: KmemDyingCgroupsPilingUp
        exp_alerts:
          - exp_labels: {severity: warning, instance: piles}
            exp_annotations:
              summary: Removed cgroups pile up on piles.
              description: There, kmem snapshot --view=exited shows what pins them.

  - name: a snapshot that only gets older is stale
    interval: 1m
    input_series:
      - {series: 'kmem_snapshot_age_seconds{instance="stuck"}', values: 0+60x60}
      - {series: 'kmem_snapshot_age_seconds{instance="well"}', values: 50x60}
    alert_rule_test:
      - eval_time: 1h
        alertname: KmemSnapshotStale
        exp_alerts:
          - exp_labels: {severity: warning, instance: stuck}
            exp_annotations:
              summary: kmem on stuck has taken no snapshot for half an hour.
              description: Its other alerts are blind until it does. Its log says why.

  - name: captures must go on failing
    interval: 1m
    input_series:
      - {series: 'kmem_capture_failures_total{instance="full"}', values: 0+1x60}
      - {series: 'kmem_capture_failures_total{instance="once"}', values: 0x10 1x49}
    alert_rule_test:
      - eval_time: 38m
        alertname: KmemCapturesFailing
        exp_alerts:
          - exp_labels: {severity: warning, instance: full}
            exp_annotations:
              summary: kmem on full cannot write its captures.
              description: The next OOM kill will have no history. Check the disk under its --dir.
