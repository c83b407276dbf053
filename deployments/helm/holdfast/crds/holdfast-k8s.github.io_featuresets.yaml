---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: featuresets.holdfast-k8s.github.io
spec:
  group: holdfast-k8s.github.io
  names:
    kind: FeatureSet
    listKind: FeatureSetList
    plural: featuresets
    singular: featureset
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              elements:
                additionalProperties:
                  type: string
                type: object
                x-kubernetes-map-type: atomic
              feature:
                type: string
            required:
            - elements
            - feature
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
