package cluster

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"

	"golang.org/x/crypto/bcrypt"
)

// The one account of a registry.
const (
	RegistryUser     = "tester"
	RegistryPassword = "secret"
)

const registryConfig = `version: 0.1
log: {level: error}
storage: {inmemory: {}, delete: {enabled: true}}
auth: {htpasswd: {realm: test, path: %q}}
http: {addr: %q, tls: {certificate: %q, key: %q}}
`

// StartRegistry runs an OCI registry on loopback until the test ends, and returns its host and port.
// It wants a login, and has a certificate that Config.CAData vouches for.
// Without the program, the test skips, or fails if HOLDFAST_REQUIRE_REGISTRY is 1.
func (e *Env) StartRegistry() (host string) {
	e.t.Helper()
	program, err := exec.LookPath("docker-registry")
	if err != nil {
		refuse(e.t, fmt.Errorf("%w (on Debian: apt-get install docker-registry)", err), "HOLDFAST_REQUIRE_REGISTRY")
	}
	port, release, err := reservePort()
	e.Must(err)
	e.t.Cleanup(release)
	dir, err := os.MkdirTemp(e.Dir, "registry")
	e.Must(err)
	hash, err := bcrypt.GenerateFromPassword([]byte(RegistryPassword), bcrypt.MinCost)
	e.Must(err)
	host, config, accounts := fmt.Sprint("127.0.0.1:", port), filepath.Join(dir, "config.yaml"), filepath.Join(dir, "accounts")
	e.Must(writeFiles(map[string]string{
		accounts: RegistryUser + ":" + string(hash) + "\n",
		config:   fmt.Sprintf(registryConfig, accounts, host, e.credentials.certFile, e.credentials.keyFile),
	}))
	registry := &component{path: program, args: []string{"serve", config}, logFile: filepath.Join(dir, "log")}
	e.t.Cleanup(registry.kill)
	e.Must(registry.startAndWait(e.Ctx, func(ctx context.Context) error {
		connection, err := new(net.Dialer).DialContext(ctx, "tcp", host)
		if err == nil {
			err = connection.Close()
		}
		return err
	}))
	return host
}
