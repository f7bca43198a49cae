apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: classmetrics
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/component: service
