global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: surfwatch
    static_configs:
      # One entry for each station. This target is the one in compose.yaml.
      - targets: ["surfwatch:9470"]
        labels: {station: csi}
