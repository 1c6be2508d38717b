package cuda

import (
	"cmp"
	"fmt"
	"os"
	"sync"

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

var nccl struct {
	errorString          func(result int32) string
	uniqueID             func(id *CommID) int32
	initRank             func(comm *uintptr, size int32, id CommID, rank int32) int32
	abort                func(comm uintptr) int32
	allReduce            func(from, to uint64, count int, t SumType, op int32, comm, stream uintptr) int32
	allGather            func(from, to uint64, count int, t SumType, comm, stream uintptr) int32
	send, receive        func(address uint64, count int, t SumType, peer int32, comm, stream uintptr) int32
	groupStart, groupEnd func() int32
}

// LoadNCCL loads $GOTILE_NCCL, or else the system's library. The rest of this file needs it.
var LoadNCCL = sync.OnceValue(func() error {
	lib, err := openLibrary(cmp.Or(os.Getenv("GOTILE_NCCL"), "libnccl.so.2"))
	if err != nil {
		return fmt.Errorf("ranks on several machines need NCCL: %w; install it, or set GOTILE_NCCL to the path of libnccl.so.2", err)
	}
	for name, f := range map[string]any{
		"ncclGetErrorString": &nccl.errorString, "ncclGetUniqueId": &nccl.uniqueID, "ncclCommInitRank": &nccl.initRank,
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

func ncclError(doing string, result int32) error {
	if result == 0 {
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

// Comm is an NCCL communicator. Its operations are queued on a stream, and take device addresses.
type Comm struct {
	*gpu
	handle, stream uintptr
	size           int
	closing        sync.Once
}

// NewComm returns when all ranks have called it.
func (g *gpu) NewComm(id CommID, rank, size int, stream uintptr) (*Comm, error) {
	defer g.enter().leave()
	c := &Comm{gpu: g, stream: stream, size: size}
	if err := ncclError("start", nccl.initRank(&c.handle, int32(size), id, int32(rank))); err != nil {
		return nil, err
	}
	return c, nil
}

// Close gives up any operation in progress, and waits for no other rank.
func (c *Comm) Close() (err error) {
	defer c.enter().leave()
	c.closing.Do(func() { err = ncclError("end", nccl.abort(c.handle)) })
	return err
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
func (c *Comm) AllToAll(to, from uint64, bytes int) error {
	defer c.enter().leave()
	result := nccl.groupStart()
	for peer := range c.size {
		at := uint64(peer * bytes)
		result = cmp.Or(result,
			nccl.send(from+at, bytes, Uint8, int32(peer), c.handle, c.stream),
			nccl.receive(to+at, bytes, Uint8, int32(peer), c.handle, c.stream))
	}
	return ncclError("all-to-all", cmp.Or(result, nccl.groupEnd()))
}
