//go:build !amd64 && !arm64

package native

import "runtime"

// callChain hashes the calls that led to its caller.
func callChain() (hash uint64) {
	var pcs [64]uintptr
	for _, pc := range pcs[:runtime.Callers(1, pcs[:])] {
		hash = (hash ^ uint64(pc)) * 0x9e3779b97f4a7c15
	}
	return hash
}
