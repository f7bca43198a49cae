groups:
  # A pushed report does not flicker, so these fire without a wait.
  - name: classmetrics-models
    rules:
      - alert: ModelGateFailed
        expr: classmetrics_gate_verdict{verdict="fail"} == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job }} fails the gate {{ $labels.gate }}"

      # From the best result of the week to the present one. With intervals, only the gap between them counts, so
      # a small class cannot raise this by chance. Without them, it takes a larger drop in a large class.
      - alert: ModelRecallDropped
        expr: |
          max_over_time(classmetrics_class_recall_low[7d]) - classmetrics_class_recall_high > 0.1
          or (
            max_over_time(classmetrics_class_recall[7d]) - classmetrics_class_recall > 0.2
            and classmetrics_class_support >= 100
            unless classmetrics_class_recall_high
          )
        labels: {severity: warning}
        annotations:
          summary: 'The recall of {{ $labels.class }} in {{ $labels.job }} fell by {{ printf "%.2f" $value }} or more'

      - alert: ModelTruthMissing
        expr: classmetrics_rows / (classmetrics_rows + classmetrics_rows_dropped) < 0.5
        labels: {severity: warning}
        annotations:
          summary: "Only {{ humanizePercentage $value }} of the rows of {{ $labels.job }} could be scored"

      # A Pushgateway serves the last push for ever. Looking back a day also catches one that has lost it.
      - alert: ModelResultsStale
        expr: |
          time() - max by (job) (max_over_time(push_time_seconds[1d])) > 3 * 3600
          and on (job) max_over_time(classmetrics_rows{scope="all"}[1d])
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} was last scored {{ humanizeDuration $value }} ago"

  - name: classmetrics-service
    rules:
      - alert: ClassmetricsDown
        expr: up{job="classmetrics"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer"

      # No input should cause one, so one is enough.
      - alert: ClassmetricsErrors
        expr: sum by (job) (increase(classmetrics_service_refusals_total{code="internal_error"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} answered with status 500. Its log has the cause"

      # Only /v1 counts, since /readyz answers 503 in every rollout.
      - alert: ClassmetricsSheddingLoad
        expr: |
          sum by (job) (rate(classmetrics_service_requests_total{route=~"/v1/.*", status="503"}[5m]))
          / sum by (job) (rate(classmetrics_service_requests_total{route=~"/v1/.*"}[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} is too busy for {{ humanizePercentage $value }} of its requests"
