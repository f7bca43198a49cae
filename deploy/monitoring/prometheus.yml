global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: classmetrics
    static_configs:
      - targets: ["classmetrics:8000"]

  - job_name: pushgateway
    honor_labels: true # keeps the pushed job label, which names the model
    static_configs:
      - targets: ["pushgateway:9091"]
