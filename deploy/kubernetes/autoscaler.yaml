apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: classmetrics
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: classmetrics}
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 70}
