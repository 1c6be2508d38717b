// Package engine is the runtime behind package gotile, which gives it types and
// documents it. It turns kernel values into commands for a device.Device.
//
//	device.go   opening and closing; backend.go finds the device, and a card's target
//	array.go    making and freeing arrays
//	memory.go   when an allocation's memory may go back
//	copy.go     copies between any view and the host
//	compile.go  a signature's PTX, from the compiler or the disk
//	kernel.go   the code that a Device has loaded; recent.go bounds it
//	launch.go   a kernel value, from the user's call to a stream
//	standin.go  the copy of it that keeps a launch from allocating
//	encode.go   its parameters, lists and tensor maps, as bytes
//	stream.go   queues
//	wait.go     Sync, Run and cancelling
//	report.go   faults, read back after a wait; print.go does the same for prints
//	lineage.go  which launches an array's contents come from
//	graph.go    captured work; instance.go builds it for a stream
//	time.go     Time; tune.go has Tune
//	foreign.go  memory and streams that other libraries own
//	captured.go launches on such a stream while its owner captures it
//	parking.go  unreachable arrays that such a stream may still use
//	shared.go   what package peer needs
//	errors.go   how errors are worded and placed
//
// Each exported call keeps its Device open with enter and leave, and runs none of
// the user's code in between. Locks are taken in this order: Graph.mu,
// Stream.syncing, Stream.cancelling, Stream.mu, allocation.releasing, Device.mu.
package engine

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/gotile/gotile/internal/cache"
	"github.com/gotile/gotile/internal/compiler"
	"github.com/gotile/gotile/internal/device"
	"github.com/gotile/gotile/internal/device/cuda"
)

// Device has no exported field, since gotile.Device is declared as one.
type Device struct {
	name    string
	backend device.Device
	info    device.Info
	code    string // the compiler's name for the target
	main    *Stream
	// Memory is allocated and freed on streams of its own, which wait for no kernel that does not use it.
	allocs, frees device.Stream
	sweeping      sync.Mutex // held while an unreachable array goes back to the pool

	life   sync.RWMutex
	closed bool
	calls  sync.WaitGroup // in progress

	kernels recent[*kernel]                  // by signature.Arguments.Key
	options atomic.Pointer[compiler.Options] // nil but in tests
	disk    cache.Dir
	tuned   recent[int] // by cache.Key, the index that Tune chose

	mu          sync.Mutex
	streams     map[*Stream]bool
	allocations map[*allocation]bool
	allocator   Allocator  // or nil
	borrowed    allocation // owns all that Borrow makes
	exposed     lineage    // of all exposed arrays, any of which may be another

	allocated                       atomic.Uint64 // counts allocations queued on allocs
	compiles, hits, launches, bytes atomic.Int64
}

// Stats mirrors gotile.Stats.
type Stats struct {
	Compiles, CacheHits, Launches int
	BytesInUse                    int64
}

// Open opens a device by name.
func Open(name string, test SelfTest) (*Device, error) {
	d := &Device{
		name: name, disk: cache.Default(),
		streams: map[*Stream]bool{}, allocations: map[*allocation]bool{},
	}
	if err := d.open(test); err != nil {
		return nil, fmt.Errorf("gotile: cannot open device %q: %w", name, err)
	}
	return d, nil
}

func (d *Device) open(test SelfTest) (err error) {
	if d.backend, d.code, err = openBackend(d.name, test); err != nil {
		return err
	}
	d.info, d.borrowed.device, d.borrowed.foreign = d.backend.Info(), d, true
	return d.backend.OutsideCapture(d.openOwnStreams)
}

func (d *Device) openOwnStreams() (err error) {
	if d.allocs, err = d.backend.NewStream(); err != nil {
		return err
	}
	if d.frees, err = d.backend.NewStream(); err == nil {
		if d.main, err = d.NewStream(); err == nil {
			return nil
		}
		d.frees.Close()
	}
	d.allocs.Close()
	return err
}

// OpenDefault opens $GOTILE_DEVICE, else the GPU, else, where there is none, the cpu.
func OpenDefault(test SelfTest) (*Device, error) {
	chosen := os.Getenv("GOTILE_DEVICE")
	name, err := forLocalRank(cmp.Or(chosen, "cuda"), cuda.Count)
	if err != nil {
		return nil, err
	}
	d, err := Open(name, test)
	if err != nil && chosen != "" {
		return nil, fmt.Errorf("%w (GOTILE_DEVICE names it)", err)
	} else if errors.Is(err, device.ErrAbsent) {
		return Open("cpu", test)
	}
	return d, err
}

// forLocalRank gives a GPU's name that has no ordinal the one of this process's rank on its machine, if a launcher has set that.
func forLocalRank(name string, gpus func() int) (string, error) {
	target, isGPU := strings.CutPrefix(name, "cuda")
	if parts := deviceName.FindStringSubmatch(name); !isGPU || parts == nil || parts[1] != "" || gpus() == 0 {
		return name, nil
	}
	for _, variable := range []string{"LOCAL_RANK", "SLURM_LOCALID"} {
		text := os.Getenv(variable)
		if text == "" || text == "-1" { // as training scripts say that there are no ranks
			continue
		}
		rank, err := strconv.Atoi(text)
		if err != nil || rank < 0 {
			return "", fmt.Errorf("gotile: %s chooses the GPU, and is %q: set it to a number from 0, or set GOTILE_DEVICE=cuda:0", variable, text)
		}
		return fmt.Sprint("cuda:", rank%gpus(), target), nil
	}
	return name, nil
}

// enter keeps d open until leave.
func (d *Device) enter() error {
	if d == nil || d.backend == nil {
		return errors.New("gotile: the device was not opened: get one from gotile.Default or gotile.Open")
	}
	d.life.RLock()
	defer d.life.RUnlock()
	if d.closed {
		return fmt.Errorf("gotile: device %s is closed", d.name)
	}
	d.calls.Add(1)
	return nil
}

func (d *Device) leave() { d.calls.Done() }

// entered calls f with d kept open.
func (d *Device) entered(f func() error) error {
	if err := d.enter(); err != nil {
		return err
	}
	defer d.leave()
	return f()
}

// spawn runs f in a goroutine that keeps d open, as the caller does now.
func (d *Device) spawn(f func()) { d.calls.Go(f) }

// Close waits for all work, returns any fault that no Sync has, and releases everything.
func (d *Device) Close() error {
	if d == nil || d.backend == nil {
		return nil
	}
	d.life.Lock()
	closed := d.closed
	d.closed = true
	d.life.Unlock()
	if closed {
		return nil
	}
	d.calls.Wait()
	var errs []error
	for _, s := range d.openStreams() {
		errs = append(errs, s.close())
	}
	for _, a := range d.liveAllocations() {
		errs = append(errs, a.free())
	}
	d.kernels.clear()
	return errors.Join(append(errs, d.allocs.Close(), d.frees.Close(), d.backend.Trim(), d.backend.Close())...)
}

func (d *Device) openStreams() []*Stream {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Collect(maps.Keys(d.streams))
}

// isNative reports whether kernels run as Go built them, with no PTX.
func (d *Device) isNative() bool { return d.info.Target == "" }

// Main is the stream that the device itself stands for. That of a Device that was never opened only returns errors.
func (d *Device) Main() *Stream {
	if d == nil || d.main == nil {
		return new(Stream)
	}
	return d.main
}

// Info describes d. That of a Device that was never opened is zero.
func (d *Device) Info() device.Info {
	if d == nil {
		return device.Info{}
	}
	return d.info
}

// Stats returns d's counts so far.
func (d *Device) Stats() Stats {
	if d == nil {
		return Stats{}
	}
	return Stats{int(d.compiles.Load()), int(d.hits.Load()), int(d.launches.Load()), d.bytes.Load()}
}
