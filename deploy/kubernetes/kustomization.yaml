apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
labels:
  - pairs:
      app.kubernetes.io/name: classmetrics
    includeSelectors: true
resources:
  - deployment.yaml
  - service.yaml
  - network-policy.yaml
  - autoscaler.yaml
  - disruption-budget.yaml
  - cronjob.yaml
images:
  - name: classmetrics # add newName: the registry that you pushed it to
    newTag: 0.3.0
