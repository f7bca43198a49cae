apiVersion: 1
providers:
  - name: classmetrics
    type: file
    options:
      path: /etc/grafana/dashboards
