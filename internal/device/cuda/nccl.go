package cuda

import (
	"cmp"
	"fmt"
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"
)

// CommID is ncclUniqueId.
type CommID struct{ Words [16]uint64 }

// SumType is an ncclDataType_t.
type SumType int32

const (
	Uint8    SumType = 1
	Uint32   SumType = 3
	Uint64   SumType = 5
	Float16  SumType = 6
	Float32  SumType = 7
	Float64  SumType = 8
	BFloat16 SumType = 9
)

// commConfig is the start of ncclConfig_t. NCCL gives later fields than those of version their defaults.
type commConfig struct {
	size           uintptr
	magic, version uint32
	blocking       int32
}

var nccl struct {
	errorString          func(result int32) string
	uniqueID             func(id *CommID) int32
	initRank             func(comm *uintptr, size int32, id CommID, rank int32, config *commConfig) int32
	state                func(comm uintptr, result *int32) int32
	abort, destroy       func(comm uintptr) int32
	allReduce            func(from, to uint64, count int, t SumType, op int32, comm, stream uintptr) int32
	allGather            func(from, to uint64, count int, t SumType, comm, stream uintptr) int32
	send, receive        func(address uint64, count int, t SumType, peer int32, comm, stream uintptr) int32
	groupStart, groupEnd func() int32
}

// LoadNCCL loads the library. The rest of this file needs it.
var LoadNCCL = sync.OnceValue(func() error {
	lib, err := openLibrary("libnccl.so.2")
	if err != nil {
		return fmt.Errorf("ranks on several machines need NCCL: %w; install it, or add its folder to LD_LIBRARY_PATH", err)
	}
	for name, f := range map[string]any{
		"ncclGetErrorString": &nccl.errorString, "ncclGetUniqueId": &nccl.uniqueID, "ncclCommInitRankConfig": &nccl.initRank,
		"ncclCommGetAsyncError": &nccl.state, "ncclCommDestroy": &nccl.destroy,
		"ncclCommAbort": &nccl.abort, "ncclAllReduce": &nccl.allReduce, "ncclAllGather": &nccl.allGather,
		"ncclSend": &nccl.send, "ncclRecv": &nccl.receive, "ncclGroupStart": &nccl.groupStart, "ncclGroupEnd": &nccl.groupEnd,
	} {
		address, err := lib.symbol(name)
		if err != nil {
			return fmt.Errorf("the NCCL library is not usable: %w", err)
		}
		purego.RegisterFunc(f, address)
	}
	return nil
})

// inProgress is ncclInProgress.
const inProgress = 7

func ncclError(doing string, result int32) error {
	if result == 0 || result == inProgress {
		return nil
	}
	return fmt.Errorf("NCCL's %s: %s", doing, nccl.errorString(result))
}

// NewCommID is for one rank to call, and to hand to the others.
func (g *gpu) NewCommID() (id CommID, err error) {
	defer g.enter().leave()
	err = ncclError("bootstrap", nccl.uniqueID(&id))
	return id, err
}

// Comm is a non-blocking NCCL communicator, the only kind that may be given up while it waits for a rank.
// Each call on it goes on in the background while Busy says so, and is only then queued on the stream.
// The operations take device addresses. One goroutine at a time may use it.
type Comm struct {
	*gpu
	handle, stream uintptr
	size           int
}

// NewComm starts a communicator, which is Busy until all ranks have done so.
func (g *gpu) NewComm(id CommID, rank, size int, stream uintptr) (*Comm, error) {
	defer g.enter().leave()
	c := &Comm{gpu: g, stream: stream, size: size}
	config := &commConfig{size: unsafe.Sizeof(commConfig{}), magic: 0xcafebeef, version: 21400, blocking: 0}
	if err := ncclError("start", nccl.initRank(&c.handle, int32(size), id, int32(rank), config)); err != nil {
		return nil, err
	}
	return c, nil
}

// Busy says whether the last call is still under way, or why the communicator has failed.
func (c *Comm) Busy() (bool, error) {
	defer c.enter().leave()
	var state int32
	result := nccl.state(c.handle, &state)
	return state == inProgress, ncclError("communicator", cmp.Or(result, state))
}

// Abort gives up any operation in progress, stops its kernels, and ends c.
func (c *Comm) Abort() {
	defer c.enter().leave()
	nccl.abort(c.handle)
}

// Close ends an idle c, once it has sent what other ranks still wait for. It may wait for those of this machine.
func (c *Comm) Close() {
	if busy, err := c.Busy(); busy || err != nil {
		c.Abort() // NCCL would refuse, and leave this thread inside a group of calls
		return
	}
	defer c.enter().leave()
	nccl.destroy(c.handle)
}

// AllReduce sums count elements.
func (c *Comm) AllReduce(to, from uint64, count int, t SumType) error {
	const sum = 0
	defer c.enter().leave()
	return ncclError("all-reduce", nccl.allReduce(from, to, count, t, sum, c.handle, c.stream))
}

// AllGather takes the given number of bytes from each rank.
func (c *Comm) AllGather(to, from uint64, bytes int) error {
	defer c.enter().leave()
	return ncclError("all-gather", nccl.allGather(from, to, bytes, Uint8, c.handle, c.stream))
}

// AllToAll gives the given number of bytes to each rank, and takes as many from it.
func (c *Comm) AllToAll(to, from uint64, bytes int) (err error) {
	defer c.enter().leave()
	note := func(result int32) { err = cmp.Or(err, ncclError("all-to-all", result)) }
	note(nccl.groupStart())
	for peer := range c.size {
		at := uint64(peer * bytes)
		note(nccl.send(from+at, bytes, Uint8, int32(peer), c.handle, c.stream))
		note(nccl.receive(to+at, bytes, Uint8, int32(peer), c.handle, c.stream))
	}
	note(nccl.groupEnd())
	return err
}
