// Package hotplugtest makes the kernel announce a real device, for tests.
package hotplugtest
