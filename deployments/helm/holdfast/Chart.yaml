apiVersion: v2
name: holdfast
description: Labels Kubernetes nodes with their hardware, and keeps the labels there
type: application
version: 0.1.0
appVersion: v0.1.0
home: https://github.com/holdfast-k8s/holdfast
keywords: [node-labels, hardware, node-feature-discovery]
