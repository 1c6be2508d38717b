// Package helper has a mistake that shows only when a kernel calls it.
package helper

import (
	"embed"

	"github.com/gotile/gotile"
)

//go:embed *.go
var source embed.FS

func init() { gotile.Register(source) }

func Twice(n int) int { return 2 * n }

func Count(n int) int { return len(make([]int, n)) }
