//go:build !linux

package device

// HostMemory is the size of the host's memory: a guess, since the standard library cannot tell here.
func HostMemory() int64 { return 64 << 30 }
