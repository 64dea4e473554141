# For `promtool test rules`. Each series has a sample a minute.
rule_files:
  - ../../packaging/prometheus/alerts.yml
evaluation_interval: 1m

tests:
  - name: only the container whose unreclaimable kinds together will pass its limit is named
    interval: 1m
    input_series:
      - series: kmem_held_bytes{instance="n",cgroup="/a",container="web",pod="p",image="i",kind="slab",reclaimable="false"}
        values: 0+2000000x90
      - series: kmem_held_bytes{instance="n",cgroup="/a",container="web",pod="p",image="i",kind="stacks",reclaimable="false"}
        values: 0+2000000x90
      - series: kmem_memory_limit_bytes{instance="n",cgroup="/a",container="web",pod="p",image="i"}
        values: 1000000000x90
      - series: kmem_held_bytes{instance="n",cgroup="/dentries",kind="slab",reclaimable="true"}
        values: 0+10000000x90
      - series: kmem_memory_limit_bytes{instance="n",cgroup="/dentries"}
        values: 1000000000x90
      - series: kmem_held_bytes{instance="n",cgroup="/quiet",kind="slab",reclaimable="false"}
        values: 900000000x90
      - series: kmem_memory_limit_bytes{instance="n",cgroup="/quiet"}
        values: 1000000000x90
      - series: kmem_held_bytes{instance="n",cgroup="/unlimited",kind="slab",reclaimable="false"}
        values: 0+10000000x90
    alert_rule_test:
      - {eval_time: 15m, alertname: KmemContainerNearingLimit}
      - eval_time: 60m
        alertname: KmemContainerNearingLimit
        exp_alerts:
          - exp_labels: {severity: warning, instance: "n", cgroup: /a, container: web, pod: p, image: i}
            exp_annotations:
              summary: Kernel memory alone will fill the limit of web within 4 hours.
              description: The call paths are at http://n/debug/pprof/heap.

  - name: a container that grows as it starts, and then stays level, is not named
    interval: 1m
    input_series:
      - series: kmem_held_bytes{instance="n",cgroup="/db",kind="slab",reclaimable="false"}
        values: 1000000 15000000 30000000x60
      - {series: 'kmem_memory_limit_bytes{instance="n",cgroup="/db"}', values: 134217728x62}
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
              description: Its other alerts are blind until it does. See journalctl -u kmem-watch.
