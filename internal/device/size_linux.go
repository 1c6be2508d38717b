package device

import (
	"sync"
	"syscall"
)

// HostMemory is the size of the host's memory.
var HostMemory = sync.OnceValue(func() int64 {
	var info syscall.Sysinfo_t
	syscall.Sysinfo(&info) // fails only on a bad pointer
	return int64(info.Totalram) * int64(info.Unit)
})
