package cuda

import (
	"cmp"
	"fmt"
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/gotile/gotile/internal/device"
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
	version              func(code *int32) int32
	errorString          func(result int32) string
	uniqueID             func(id *CommID) int32
	initRank             func(comm *uintptr, size int32, id CommID, rank int32, config *commConfig) int32
	state                func(comm uintptr, result *int32) int32
	abort, destroy       func(comm uintptr) int32
	allReduce            func(from, to uint64, count int, t SumType, op int32, comm, stream uintptr) int32
	allGather            func(from, to uint64, count int, t SumType, comm, stream uintptr) int32
	broadcast            func(from, to uint64, count int, t SumType, root int32, comm, stream uintptr) int32
	send, receive        func(address uint64, count int, t SumType, peer int32, comm, stream uintptr) int32
	groupStart, groupEnd func() int32
}

// LoadNCCL loads the library. The rest of this file needs it.
var LoadNCCL = sync.OnceValue(func() error {
	lib, err := openLibrary("libnccl.so.2")
	if err != nil {
		return fmt.Errorf("ranks on several machines need NCCL: %w; install it, or add its folder to LD_LIBRARY_PATH", err)
	}
	var version int32
	if err = lib.bind(map[string]any{"ncclGetVersion": &nccl.version}); err == nil {
		nccl.version(&version)
		err = checkNCCLVersion(version)
	}
	if err == nil {
		err = lib.bind(map[string]any{
			"ncclGetErrorString": &nccl.errorString, "ncclGetUniqueId": &nccl.uniqueID, "ncclCommInitRankConfig": &nccl.initRank,
			"ncclCommGetAsyncError": &nccl.state, "ncclCommDestroy": &nccl.destroy,
			"ncclCommAbort": &nccl.abort, "ncclAllReduce": &nccl.allReduce, "ncclAllGather": &nccl.allGather, "ncclBroadcast": &nccl.broadcast,
			"ncclSend": &nccl.send, "ncclRecv": &nccl.receive, "ncclGroupStart": &nccl.groupStart, "ncclGroupEnd": &nccl.groupEnd,
		})
	}
	if err != nil {
		return fmt.Errorf("the NCCL library is not usable: %w", err)
	}
	return nil
})

// checkNCCLVersion takes an NCCL_VERSION_CODE. Before 2.19 a non-blocking call belongs to its thread
// and not to its communicator, and Busy does not see the errors of the thread that serves the network.
func checkNCCLVersion(code int32) error {
	const oldest = 21900
	if code >= oldest {
		return nil
	}
	major, minor := code/10000, code%10000/100
	if major == 0 { // as it was written up to 2.8
		major, minor = code/1000, code%1000/100
	}
	return fmt.Errorf("it is version %d.%d, and gotile needs %d.%d or later: put a newer one first in LD_LIBRARY_PATH", major, minor, oldest/10000, oldest%10000/100)
}

// bind points each Go function at the library's function of that name.
func (l library) bind(functions map[string]any) error {
	for name, f := range functions {
		address, err := l.symbol(name)
		if err != nil {
			return err
		}
		purego.RegisterFunc(f, address)
	}
	return nil
}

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

// Comm is an NCCL communicator. Each call on it goes on in the background while Busy says so, and is
// only then queued. But NCCL_COMM_BLOCKING, also from a file of NCCL's, overrides that: any call may then
// wait for other ranks. So it has streams of its own, which are there for as long as a call may take.
// The operations take device addresses. All but Wait are for one thread, since NCCL keeps state with it.
type Comm struct {
	*gpu
	queue          device.Stream
	handle, stream uintptr // calls go to that of queue, or else to side
	side, event    uintptr // which may be captured, so that nothing else may ask about them
	size           int
}

// NewComm starts a communicator, which is Busy until all ranks have done so.
func (g *gpu) NewComm(id CommID, rank, size int) (*Comm, error) {
	queue, err := g.NewStream()
	if err != nil {
		return nil, err
	}
	defer g.enter().leave()
	c := &Comm{gpu: g, queue: queue, stream: queue.Handle(), size: size}
	if c.side, err = g.takeStream(); err == nil {
		c.event, err = g.newEvent()
	}
	if err != nil {
		c.Abort()
		return nil, err
	}
	config := &commConfig{size: unsafe.Sizeof(commConfig{}), magic: 0xcafebeef, version: 21400, blocking: 0}
	if err := ncclError("start", nccl.initRank(&c.handle, int32(size), id, int32(rank), config)); err != nil {
		c.Abort() // which takes a handle of 0
		return nil, err
	}
	return c, nil
}

// Fork puts the calls from here to Join after the work of a stream, which may be one that is being captured.
func (c *Comm) Fork(stream uintptr) error {
	c.stream = c.side
	return c.order(stream, c.side)
}

// Join puts that stream's later work after those calls, which are no longer Busy.
func (c *Comm) Join(stream uintptr) error {
	c.stream = c.queue.Handle()
	return c.order(c.side, stream)
}

func (c *Comm) order(first, second uintptr) error {
	return cmp.Or(c.record(c.event, first), c.call(cuStreamWaitEvent, second, c.event, 0))
}

// Wait returns when the other calls that are queued have run.
func (c *Comm) Wait() error { return c.queue.Wait() }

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
	c.closeStreams()
}

func (c *Comm) closeStreams() {
	c.queue.Close()
	c.call(cuEventDestroy, c.event)
	c.call(cuStreamDestroy, c.side)
}

// Close ends c, once it has sent what other ranks still wait for. It may wait for those of this machine.
// Like Abort, it returns only when no graph has a call of c's.
func (c *Comm) Close() {
	if busy, err := c.Busy(); busy || err != nil || c.anyStream((*stream).waiting) {
		c.Abort() // NCCL would refuse, and leave this thread inside a group of calls, or would wait for ever
		return
	}
	defer c.enter().leave()
	nccl.destroy(c.handle)
	c.closeStreams()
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

// Broadcast takes the given number of bytes from the root.
func (c *Comm) Broadcast(to, from uint64, bytes, root int) error {
	defer c.enter().leave()
	return ncclError("broadcast", nccl.broadcast(from, to, bytes, Uint8, int32(root), c.handle, c.stream))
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
