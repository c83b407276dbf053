apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - crds.yaml
  - holdfast.yaml
# No image is published: name your build with newName.
images:
  - name: holdfast
    newTag: v0.1.0
