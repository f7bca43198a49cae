apiVersion: v1
kind: Service
metadata:
  name: classmetrics
spec:
  selector:
    app.kubernetes.io/component: service
  ports:
    - {name: http, port: 80, targetPort: http}
