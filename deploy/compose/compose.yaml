# The service and its monitoring on one machine. Nothing here asks for a password, so every port is on localhost.
name: classmetrics

x-hardened: &hardened
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  logging: {driver: local} # it rotates; the default driver grows without end

services:
  classmetrics:
    <<: *hardened
    build: ../..
    user: "10001:10001"
    ports: ["127.0.0.1:8000:8000"]
    mem_limit: 512m # the service sizes itself to this
    stop_grace_period: 30s # accepted requests get 25 s to finish

  pushgateway:
    <<: *hardened
    image: prom/pushgateway:v1.11.1
    command: [--persistence.file=/pushgateway/metrics]
    user: "65534:65534"
    ports: ["127.0.0.1:9091:9091"]
    mem_limit: 512m
    volumes: ["pushgateway:/pushgateway"]

  prometheus:
    <<: *hardened
    image: prom/prometheus:v3.5.0
    user: "65534:65534"
    ports: ["127.0.0.1:9090:9090"]
    mem_limit: 1g
    volumes:
      - ../monitoring/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../monitoring/alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus:/prometheus

  grafana:
    <<: *hardened
    image: grafana/grafana:12.0.2
    user: "472"
    ports: ["127.0.0.1:3000:3000"]
    mem_limit: 512m
    environment:
      # Anyone may look, and there is no admin account with a default password.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/classmetrics.json
    tmpfs: [/tmp]
    volumes:
      - ../monitoring/grafana/provisioning:/etc/grafana/provisioning:ro
      - ../monitoring/grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana

volumes:
  pushgateway:
  prometheus:
  grafana:
