package python

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/gotile/gotile/internal/diag"
	"github.com/gotile/gotile/internal/engine"
	"github.com/gotile/gotile/internal/selftest"
)

// host is the ordinal of tensors that are on no GPU.
const host = -1

// A place is a device, and one of PyTorch's streams on it.
type place struct {
	ordinal int64
	handle  uintptr
}

type stream struct {
	*engine.Stream
	place
	calls atomic.Int32 // that are using it
	used  uint64       // the clock when one last began
	// cancelled is closed when the last cancelling is over, if there has been one.
	cancelled chan struct{}
}

// mostStreams is more than PyTorch's own pools have for a GPU.
const mostStreams = 160

var open = struct {
	sync.Mutex
	devices map[int64]*engine.Device
	streams map[place]*stream
	onGPUs  []*stream // replaced, never changed
	clock   uint64
	fault   error // of a stream that has been closed
}{devices: map[int64]*engine.Device{}, streams: map[place]*stream{}}

// takeStream keeps the stream open until its giveBack.
func takeStream(p place) (*stream, error) {
	open.Lock()
	known := len(open.onGPUs)
	s, err := streamAt(p)
	crowded := len(open.onGPUs) > max(known, mostStreams)
	if err != nil {
		open.Unlock()
		return nil, err
	}
	open.clock++
	s.used = open.clock
	s.calls.Add(1)
	cancelled := s.cancelled
	open.Unlock()
	if cancelled != nil {
		<-cancelled
	}
	if crowded && !s.Capturing() {
		closeStale()
	}
	return s, nil
}

func (s *stream) giveBack() { s.calls.Add(-1) }

func streamAt(p place) (_ *stream, err error) {
	if s := open.streams[p]; s != nil {
		return s, nil
	}
	d := open.devices[p.ordinal]
	if d == nil {
		if d, err = engine.Open(deviceFor(p.ordinal), selftest.Run); err != nil {
			return nil, err
		}
		if p.ordinal != host {
			d.SetAllocator(scratchOn(d, p.ordinal))
		}
		open.devices[p.ordinal] = d
	}
	s := &stream{Stream: d.Main(), place: p}
	if p.ordinal != host {
		if s.Stream, err = d.BorrowStream(p.handle); err != nil {
			return nil, err
		}
		open.onGPUs = append(slices.Clip(open.onGPUs), s)
	}
	open.streams[p] = s
	return s, nil
}

// closeStale closes the half of the streams that has gone unused for longest. It takes so many since it waits for the GPU.
func closeStale() {
	open.Lock()
	stale := slices.DeleteFunc(slices.Clone(open.onGPUs), func(s *stream) bool { return s.calls.Load() > 0 || s.InGraphs() })
	slices.SortFunc(stale, func(a, b *stream) int { return cmp.Compare(a.used, b.used) })
	if len(stale) < mostStreams {
		stale = nil
	}
	stale = stale[:len(stale)/2]
	for _, s := range stale {
		delete(open.streams, s.place)
	}
	open.onGPUs = slices.DeleteFunc(slices.Clone(open.onGPUs), func(s *stream) bool { return open.streams[s.place] != s })
	open.Unlock()
	for _, s := range stale {
		err := worthRaising(s.Close())
		open.Lock()
		open.fault = cmp.Or(open.fault, err)
		open.Unlock()
	}
}

// deviceFor heeds what $GOTILE_DEVICE says of the simulator, and of a GPU's target.
func deviceFor(ordinal int64) string {
	name := os.Getenv("GOTILE_DEVICE")
	if ordinal == host && strings.HasPrefix(name, "sim") {
		return name
	} else if at := strings.Index(name, ":sm_"); ordinal != host && strings.HasPrefix(name, "cuda") && at >= 0 {
		return deviceName(ordinal) + name[at:]
	}
	return deviceName(ordinal)
}

func deviceName(ordinal int64) string {
	if ordinal == host {
		return "cpu"
	}
	return fmt.Sprint("cuda:", ordinal)
}

// takeFault returns that of a closed stream, once, and the streams that may have others.
func takeFault() (streams []*stream, fault error) {
	open.Lock()
	defer open.Unlock()
	fault, open.fault = open.fault, nil
	return open.onGPUs, fault
}

// pollFaults returns a fault that has happened on a GPU, unless the caller's stream is being captured.
func pollFaults(own *stream) error {
	streams, fault := takeFault()
	for _, s := range streams {
		if fault == nil && s.Alarmed() && !own.Capturing() {
			fault = worthRaising(s.Poll())
		}
	}
	return fault
}

// worthRaising drops the news of an interrupt, which Python has had already.
func worthRaising(err error) error {
	if _, fault := errors.AsType[*diag.Fault](err); !fault && errors.Is(err, errInterrupted) {
		return nil
	}
	return err
}

// held has, for each stream and in order, the tickets of tensors that Python keeps for a kernel.
var held = struct {
	sync.Mutex
	byPlace map[place][]hold
}{byPlace: map[place][]hold{}}

type hold struct {
	ticket int64
	done   func() bool
}

// holdUntilDone makes a ticket last as long as the work on s, which is nil if nothing was launched.
func holdUntilDone(ticket int64, at place, s *stream) {
	h := hold{ticket, func() bool { return true }}
	if s != nil && s.Capturing() {
		return // the graph may be replayed at any time
	} else if s != nil {
		if done, err := s.Mark(); err == nil { // or else the GPU has failed, and runs nothing
			h.done = done
		}
	}
	held.Lock()
	defer held.Unlock()
	held.byPlace[at] = append(held.byPlace[at], h)
}

// finishedTicket returns, once, one whose kernel has ended; or 0.
func finishedTicket() int64 {
	held.Lock()
	defer held.Unlock()
	for at, holds := range held.byPlace {
		if !holds[0].done() {
			continue
		}
		if held.byPlace[at] = holds[1:]; len(holds) == 1 {
			delete(held.byPlace, at)
		}
		return holds[0].ticket
	}
	return 0
}
