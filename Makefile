MODULE  := github.com/holdfast-k8s/holdfast
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)

CONTROLLER_GEN := bin/tools/controller-gen
GOLANGCI_LINT  := bin/tools/golangci-lint
PROMTOOL       := bin/tools/promtool
HELM            = "$$(go run ./test/tool helm)"

# Packages that import the harness may start a cluster.
TEST_DEPS        = go list -f '{{.ImportPath}} {{join .Imports " "}} {{join .TestImports " "}} {{join .XTestImports " "}} ' ./...
CLUSTER_PACKAGES = $(shell $(TEST_DEPS) | awk 'index($$0, "$(MODULE)/test/cluster ") { print $$1 }')
UNIT_PACKAGES    = $(filter-out $(CLUSTER_PACKAGES),$(shell go list ./...))

.DEFAULT_GOAL := help
.DELETE_ON_ERROR:
.NOTPARALLEL:
.PHONY: help build cross dist demo test test-unit test-cluster soak bench lint generate check-generated

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/holdfast
	CGO_ENABLED=0 go build -trimpath -ldflags '-s -w -X $(MODULE)/internal/version.stamped=$(VERSION)' -o bin/holdfast ./cmd/holdfast

cross: ## Check that it builds, without cgo, for every supported architecture
	for arch in amd64 arm64 arm ppc64le s390x riscv64; do \
		CGO_ENABLED=0 GOOS=linux GOARCH=$$arch go build -trimpath -o /dev/null ./cmd/holdfast || exit; done

dist: ## Put archives, the chart, the manifests and their checksums in dist/
	rm -rf dist
	tools/dist.sh $(HELM) "$(VERSION)" dist

demo: build ## Show Holdfast on a local control plane; KEEP=1 leaves it up until Ctrl-C
	@CGO_ENABLED=0 go build -trimpath -o bin/demo ./test/demo
	@HOLDFAST_BINARY=bin/holdfast exec bin/demo $(if $(filter-out 0,$(KEEP)),-keep)

test: check-generated build lint test-unit test-cluster ## Run every check and test, as CI does

test-unit: ## Run the tests that need no cluster
	go test -race $(TESTFLAGS) $(UNIT_PACKAGES)
	go test $(TESTFLAGS) ./internal/rules/template # It has tests that the race detector would slow too much.

# Two packages at a time, since each has a control plane but mostly waits. The longest goes first.
# Never cached: go test cannot see that these depend on the source of the binary.
test-cluster: ## Run the tests against a real control plane; TESTFLAGS='-run NAME -v' picks some
	go test -race -p 2 -count=1 -timeout 25m $(TESTFLAGS) $(filter %/e2e,$(CLUSTER_PACKAGES)) $(filter-out %/e2e,$(CLUSTER_PACKAGES))

SOAK_HISTORIES ?= 3000
SOAK_EVENTS    ?= 10000
SOAK_LIMIT     ?= 30m
SOAK_SEED      ?= 1

soak: build ## Run the planner's model check long, then random faults against a real control plane
	go test -count=1 -timeout 0 ./internal/plan -run RandomHistories -histories $(SOAK_HISTORIES)
	HOLDFAST_BINARY="$(CURDIR)/bin/holdfast" go test -count=1 -timeout 0 -v ./test/e2e -run '^TestSoak$$' \
		-soak.events $(SOAK_EVENTS) -soak.limit $(SOAK_LIMIT) -soak.seed $(SOAK_SEED)

NODES ?= 1000

bench: build ## Measure the master with NODES=500,5000 Nodes; PEER=BINARY adds another master, CHART=FILE draws an SVG
	@CGO_ENABLED=0 go build -trimpath -o bin/bench ./test/bench
	@HOLDFAST_BINARY=bin/holdfast exec bin/bench -nodes "$(NODES)" -peer "$(PEER)" -chart "$(CHART)" $(BENCHFLAGS)

lint: $(GOLANGCI_LINT) $(PROMTOOL) ## Run go vet and golangci-lint, and check the chart and the alerts
	go vet ./...
	$(GOLANGCI_LINT) run ./...
	$(HELM) lint --strict --quiet deployments/helm/holdfast
	deployments/monitoring/check.sh $(PROMTOOL)

generate: $(CONTROLLER_GEN) ## Regenerate the CRDs, the plain manifests and the chart's copy of the monitoring files
	tools/generate-deployments.sh $(CONTROLLER_GEN) $(HELM) deployments

check-generated: $(CONTROLLER_GEN) ## Fail if a generated file is stale
	@fresh=$$(mktemp -d) && trap 'rm -rf "$$fresh"' EXIT && \
	cp -R deployments/. "$$fresh" && tools/generate-deployments.sh $(CONTROLLER_GEN) $(HELM) "$$fresh" && \
	{ diff -ru deployments "$$fresh" || { echo "A generated file is stale: run make generate" >&2; exit 1; }; }

$(CONTROLLER_GEN): tools/controller-gen/go.mod
	go -C tools/controller-gen build -o "$(CURDIR)/$@" sigs.k8s.io/controller-tools/cmd/controller-gen
	@touch $@

$(PROMTOOL):
	tools/install-promtool.sh "$(CURDIR)/$@"

$(GOLANGCI_LINT): tools/golangci-lint/go.mod
	tools/install-golangci-lint.sh "$(CURDIR)/$@"
