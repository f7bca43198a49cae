# Every hour, scores the last day of one model's log and pushes the result. It does not need the service.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: classmetrics-score
spec:
  schedule: "7 * * * *"
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 1800
  jobTemplate:
    spec:
      backoffLimit: 2
      activeDeadlineSeconds: 1800
      template:
        metadata:
          labels:
            app.kubernetes.io/component: score
        spec:
          restartPolicy: Never
          enableServiceLinks: false
          automountServiceAccountToken: false
          securityContext:
            runAsNonRoot: true
            runAsUser: 10001
            runAsGroup: 10001
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: score
              image: classmetrics
              # Status 1 (fail) and 3 (inconclusive) are verdicts that have been pushed, and alerts take it from
              # there. Kubernetes would retry them as crashes.
              command:
                - sh
                - -c
                - 'classmetrics "$@"; status=$?; case $status in 1|3) exit 0;; *) exit $status;; esac'
                - score
              args:
                - evaluate
                - /logs/*.csv
                - --since=1d
                - --group-by=region
                - --min-group-rows=50
                - --missing-truth=drop
                - --confidence-level=0.95
                - --gate=per_class.recall >= 0.8
                - --push-gateway=http://pushgateway:9091
                - --job=my-model
              resources:
                requests: {cpu: 500m, memory: 512Mi}
                limits: {memory: 2Gi}
              volumeMounts:
                - {name: logs, mountPath: /logs, readOnly: true}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
          volumes:
            - name: logs
              persistentVolumeClaim: {claimName: prediction-logs, readOnly: true}
