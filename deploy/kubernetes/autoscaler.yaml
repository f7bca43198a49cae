apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: classmetrics
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: classmetrics}
  minReplicas: 2
  maxReplicas: 20
  metrics:
    - type: Resource
      resource:
        name: cpu
        # A pod's server, and its one large worker, can each use about a core. Half a core leaves room for a burst.
        target: {type: Utilization, averageUtilization: 100}
