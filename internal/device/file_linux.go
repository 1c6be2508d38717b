package device

import (
	"os"
	"syscall"
)

// MapFile maps the start of a file, so that all who map it see each other's stores.
func MapFile(f *os.File, bytes int) (Memory, error) {
	data, err := syscall.Mmap(int(f.Fd()), 0, bytes, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
	return Memory{Address: AddressOf(data), Bytes: bytes, Host: data, Origin: File}, os.NewSyscallError("mmap", err)
}

// UnmapFile undoes MapFile.
func UnmapFile(m Memory) { syscall.Munmap(m.Host) }
