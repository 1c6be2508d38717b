// Package kernel holds the matrix product of the gemm example, for programs to import.
package kernel

import (
	"embed"

	"github.com/gotile/gotile"
)

//go:embed *.go
var source embed.FS

func init() { gotile.Register(source) }
