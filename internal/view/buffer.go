package view

// Buffer is one allocation of device memory, shared by all views of it.
type Buffer struct {
	Address uint64 // as the device's kernels see it
	Bytes   int
	Owner   any // the runtime's record of the allocation
}
