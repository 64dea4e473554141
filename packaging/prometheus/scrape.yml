# A whole configuration, for a Prometheus on the host of kmem watch. For a fleet, give kmem watch
# --listen, and list the nodes as targets.
global:
  scrape_interval: 30s
  evaluation_interval: 1m

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: kmem
    static_configs:
      - targets: ["127.0.0.1:9917"]
