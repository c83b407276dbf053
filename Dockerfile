ARG BUILDER_IMAGE=docker.io/library/golang:1.26

# Go cross-compiles, so no platform needs emulation.
FROM --platform=$BUILDPLATFORM $BUILDER_IMAGE AS build
WORKDIR /src
COPY . .
ARG TARGETOS
ARG TARGETARCH
ARG TARGETVARIANT
ARG VERSION
# The flags are those of `make build`. The links are the names that NFD's manifests call.
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    if [ "$TARGETARCH" = arm ]; then export GOARM="${TARGETVARIANT#v}"; fi && \
    CGO_ENABLED=0 GOOS="$TARGETOS" GOARCH="$TARGETARCH" go build -trimpath \
      -ldflags "-s -w -X github.com/holdfast-k8s/holdfast/internal/version.stamped=$VERSION" \
      -o /out/usr/bin/holdfast ./cmd/holdfast && \
    for name in nfd-worker nfd-master nfd-gc nfd-topology-updater nfd kubectl-nfd; do ln -s holdfast "/out/usr/bin/$name" || exit; done

FROM scratch
ARG VERSION
LABEL org.opencontainers.image.title="Holdfast" \
      org.opencontainers.image.description="Labels Kubernetes nodes with their hardware, and keeps the labels there" \
      org.opencontainers.image.source="https://github.com/holdfast-k8s/holdfast" \
      org.opencontainers.image.version="$VERSION"
COPY --from=build /out/ /
# compat verifies registries with these.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
ENV PATH=/usr/bin
USER 65534:65534
ENTRYPOINT ["/usr/bin/holdfast"]
