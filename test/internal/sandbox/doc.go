// Package sandbox runs this program again in network, mount and PID namespaces where a kubelet
// can do as it likes without changing the host. The copy is process 1 there, so when it ends
// the kernel ends every process and undoes every mount and network device.
package sandbox
