//go:build vendored

package main

// Only the programs that the command generates import these. This file is never
// built, but makes "go mod vendor" copy them along with the command.
import (
	_ "github.com/gotile/gotile/cmd/gotile/harness"
	_ "github.com/gotile/gotile/python"
)
