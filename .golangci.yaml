version: "2"

run:
  tests: true
  allow-serial-runners: true

linters:
  default: none
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errcheck
    - errorlint
    - gochecknoinits
    - gocritic
    - gocyclo
    - govet
    - ineffassign
    - misspell
    - nolintlint
    - revive
    - staticcheck
    - unconvert
    - unparam
    - unused
  settings:
    depguard:
      rules:
        worker:
          files: ["${base-path}/worker/**"]
          deny:
            - {pkg: github.com/holdfast-k8s/holdfast/master, desc: "the daemons never import each other"}
            - {pkg: github.com/holdfast-k8s/holdfast/gc, desc: "the daemons never import each other"}
            - {pkg: github.com/holdfast-k8s/holdfast/topology, desc: "the daemons never import each other"}
        master:
          files: ["${base-path}/master/**"]
          deny:
            - {pkg: github.com/holdfast-k8s/holdfast/worker, desc: "the daemons never import each other"}
            - {pkg: github.com/holdfast-k8s/holdfast/gc, desc: "the daemons never import each other"}
            - {pkg: github.com/holdfast-k8s/holdfast/topology, desc: "the daemons never import each other"}
        gc:
          files: ["${base-path}/gc/**"]
          deny:
            - {pkg: github.com/holdfast-k8s/holdfast/worker, desc: "the daemons never import each other"}
            - {pkg: github.com/holdfast-k8s/holdfast/master, desc: "the daemons never import each other"}
            - {pkg: github.com/holdfast-k8s/holdfast/topology, desc: "the daemons never import each other"}
        topology:
          files: ["${base-path}/topology/**"]
          deny:
            - {pkg: github.com/holdfast-k8s/holdfast/worker, desc: "the daemons never import each other"}
            - {pkg: github.com/holdfast-k8s/holdfast/master, desc: "the daemons never import each other"}
            - {pkg: github.com/holdfast-k8s/holdfast/gc, desc: "the daemons never import each other"}
        real-api-server:
          deny:
            - {pkg: k8s.io/client-go/kubernetes/fake, desc: "test against a real API server with test/cluster"}
            - {pkg: k8s.io/client-go/dynamic/fake, desc: "test against a real API server with test/cluster"}
    gocyclo:
      min-complexity: 15
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/holdfast-k8s/holdfast

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
