package device

// Command is a *Launch, Native, *Copy, *Upload, *Move, *Zero or Graph.
type Command any

// Launch runs a grid of CTAs. It has the bytes of each parameter of the entry.
type Launch struct {
	Module Module
	CTAs   int
	Params [][]byte
}

// Native runs on the host. Only package host takes it.
type Native func() error

// Copy moves bytes between host and device. On a stream, Host is pinned.
type Copy struct {
	Host   []byte
	Device Memory
	ToHost bool
	// Unless Width is 0, Host holds rows of Width bytes that lie Pitch apart
	// on the device. Streams take no rows.
	Width, Pitch int
}

// Upload writes Data, as it is when the command is queued, to the device.
type Upload struct {
	To   Memory
	Data []byte
}

// Move copies within the device.
type Move struct{ To, From Memory }

// Zero clears memory.
type Zero Memory
