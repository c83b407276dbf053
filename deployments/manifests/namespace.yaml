apiVersion: v1
kind: Namespace
metadata:
  name: holdfast
  labels:
    # Workers mount parts of the host, read-only.
    pod-security.kubernetes.io/enforce: privileged
