apiVersion: 1
providers:
  - {name: surfwatch, type: file, options: {path: /etc/grafana/dashboards}}
