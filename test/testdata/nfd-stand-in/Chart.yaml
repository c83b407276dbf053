apiVersion: v2
name: node-feature-discovery
description: Makes objects with the names, selectors, flags and rights of an NFD release, for tests without NFD
version: 0.0.0
appVersion: v0.19.0
