package tile

import (
	"time"

	"github.com/gotile/gotile/internal/native"
)

var clockStart = time.Now()

// Now returns the device's time in nanoseconds, from an unspecified start. It is there to bound a wait:
// it may advance a microsecond at a time, and orders no access to memory. All of a block's code sees one value.
func Now() int64 {
	native.Poll()
	return int64(time.Since(clockStart))
}
