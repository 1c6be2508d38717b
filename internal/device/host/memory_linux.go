package host

import "syscall"

func physicalMemory() int64 {
	var info syscall.Sysinfo_t
	if syscall.Sysinfo(&info) != nil {
		return assumedMemory
	}
	return int64(info.Totalram) * int64(info.Unit)
}

const assumedMemory = 32 << 30
