package gotile

import (
	"context"
	"sync"
	"time"

	"github.com/gotile/gotile/internal/engine"
	"github.com/gotile/gotile/internal/selftest"
	"github.com/gotile/gotile/tile"
)

// Device is a place where arrays live and kernels run. It is also a [Queue],
// which is ordered with its [Stream]s only through [Stream.WaitFor].
type Device engine.Device

func (d *Device) inner() *engine.Device { return (*engine.Device)(d) }

// Open opens a device:
//
//	cuda, cuda:1, ...   a GPU; a last part such as ":sm_80" asks for that target's code
//	cpu                 the kernel's own Run method, on all cores
//	sim, sim:sm_80      a simulator that checks the GPU's code, for sm_90a or another of [Targets]
//
// Each call gives a new Device, with arrays of its own. A GPU gets the best target that its driver takes and that
// passes a self-test, which runs once, in another process. A warning through [log/slog] tells of any that it does not get.
func Open(name string) (*Device, error) {
	d, err := engine.Open(name, selftest.Run)
	return (*Device)(d), err
}

var openDefault = sync.OnceValues(func() (*engine.Device, error) { return engine.OpenDefault(selftest.Run) })

// Default opens $GOTILE_DEVICE, else "cuda", else "cpu" where there is no driver
// or no GPU. A driver that is broken or too old is an error. It opens once.
//
// Where the name has no GPU's number, that is $LOCAL_RANK or else $SLURM_LOCALID,
// modulo the GPUs that are visible, so that each rank of a job gets its own.
func Default() (*Device, error) {
	d, err := openDefault()
	return (*Device)(d), err
}

// Launch compiles k if needed, queues a deep copy of it, and returns.
// Grid and Hints are called on a copy too, to which they must keep no pointer.
func (d *Device) Launch(k tile.Kernel) error { return d.inner().Main().Launch(k) }

// Sync waits for the work queued on d itself, and returns a [*Fault] of the first
// launch since the last Sync that had one. What the kernels printed is then written.
func (d *Device) Sync() error { return d.inner().Main().Sync() }

// Run is Launch, then Sync. No other goroutine's Sync or Run comes in between.
func (d *Device) Run(k tile.Kernel) error { return d.inner().Main().Run(k) }

// SyncContext is Sync, but if ctx ends while d has work, it ends the kernels queued on d so far, and
// returns an error that wraps the context's. The arrays that they write are then unspecified,
// and d is usable. It returns within a second of the end of ctx.
func (d *Device) SyncContext(ctx context.Context) error { return d.inner().Main().SyncContext(ctx) }

// RunContext is Run, with the wait of [Device.SyncContext]. It launches nothing once ctx has ended.
func (d *Device) RunContext(ctx context.Context, k tile.Kernel) error {
	return d.inner().Main().RunContext(ctx, k)
}

// Device returns d, as a [Queue].
func (d *Device) Device() *Device { return d }

// WaitFor holds back the work queued on d from now on, until that queued on other so far is done.
func (d *Device) WaitFor(other Queue) error { return d.inner().Main().WaitFor(queueOf(other)) }

// Handle returns the CUstream on which d queues its work, or 0 if d is closed or no GPU.
func (d *Device) Handle() uintptr { return d.inner().Main().Handle() }

func (d *Device) queue() engine.Queue { return d.inner().Main() }

// Close waits for all work, and releases the device with its arrays, streams and
// graphs. It returns any fault that no Sync has returned. A second Close does nothing.
func (d *Device) Close() error { return d.inner().Close() }

// Stats counts what a device has done since it was opened.
type Stats struct {
	Compiles   int   // kernels that went through the compiler
	CacheHits  int   // launches that found their code, in memory or on disk
	Launches   int   // those in graphs count at each replay
	BytesInUse int64 // of arrays that are neither freed nor collected
}

// Stats returns d's counts.
func (d *Device) Stats() Stats { return Stats(d.inner().Stats()) }

// Time returns the median time that k takes on d, by the device's own clock and
// with warm caches. It runs k many times, on k's own arrays, after all queued work.
func Time(d *Device, k tile.Kernel) (time.Duration, error) { return d.inner().Time(k) }

// Tune returns the index of the fastest candidate. It times them on copies, so
// arrays keep their contents. One that does not compile is skipped, with a
// warning through [log/slog]. The choice is kept on disk, by candidates, shapes and card.
func Tune(d *Device, candidates ...tile.Kernel) (int, error) { return d.inner().Tune(candidates) }
