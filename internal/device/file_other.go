//go:build !linux

package device

import (
	"errors"
	"os"
)

func MapFile(*os.File, int) (Memory, error) { return Memory{}, errors.ErrUnsupported }
func UnmapFile(Memory)                      {}
