//go:build !linux

package host

// physicalMemory is a guess here: the standard library cannot tell.
func physicalMemory() int64 { return 32 << 30 }
