// Package kernel holds the matrix product of the gemm example. It is a package of its own
// so that the benchmarks time this very code. For any shapes and types, use ops.MatMul.
package kernel

import (
	"embed"

	"github.com/gotile/gotile"
)

//go:embed *.go
var source embed.FS

func init() { gotile.Register(source) }
