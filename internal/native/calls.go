//go:build amd64 || arm64

package native

// callChain hashes the calls that led to its caller. It follows frame pointers, which is far quicker than runtime.Callers.
func callChain() uint64
