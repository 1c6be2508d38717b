package engine

import (
	"cmp"
	"errors"
	"fmt"
	"unsafe"

	"github.com/gotile/gotile/internal/abi"
	"github.com/gotile/gotile/internal/device"
	"github.com/gotile/gotile/internal/diag"
)

// A kernel's report names its launch by abi.Header.Launch. The ids of direct
// launches count from 1 after each Sync; those in graphs are fixed, and have
// graphBit, or capturedBit alone in another library's graph.
const graphBit, capturedBit = 1 << 31, 1 << 30

// maxLogged is how many launches a stream takes before it collects their reports unasked.
const maxLogged = 1 << 16

const statusBytes = int(unsafe.Sizeof(abi.Status{}))

// log is the launches since the last Sync.
type log struct {
	direct   []origin
	graphs   []*instance
	captured []origin // by another library, whose replays go unseen
	reports
}

// origin is what it takes to read the report of a launch.
type origin struct {
	recipe *abi.Recipe
	counts [3]int
}

// reports says what some launches may have to tell.
type reports struct{ faults, prints bool }

func reportsOf(r *abi.Recipe) reports { return reports{len(r.Faults) > 0, len(r.Prints) > 0} }

func (r *reports) include(more reports) {
	r.faults, r.prints = r.faults || more.faults, r.prints || more.prints
}

func (g *log) add(l *launch) (id uint32) {
	g.direct = append(g.direct, origin{l.recipe, l.counts})
	g.include(reportsOf(l.recipe))
	return uint32(len(g.direct))
}

func (g *log) find(id uint32) *origin {
	if id-1 < uint32(len(g.direct)) {
		return &g.direct[id-1]
	}
	if i := id - capturedBit; i < uint32(len(g.captured)) {
		return &g.captured[i]
	}
	for _, in := range g.graphs {
		if i := (id - in.firstID) &^ graphBit; id&graphBit != 0 && i < uint32(len(in.origins)) {
			return &in.origins[i]
		}
	}
	return nil
}

// Sync waits for the queued work, writes its prints and returns its first fault.
func (s *Stream) Sync() error {
	if err := s.device.enter(); err != nil {
		return err
	}
	defer s.device.leave()
	if s.queue.Capturing() {
		return errCapturing
	}
	s.syncing.Lock()
	defer s.syncing.Unlock()
	if err := s.checkOpen(); err != nil {
		return err
	}
	return s.sync()
}

func (s *Stream) sync() (fault error) {
	fault, s.fault = cmp.Or(s.fault, s.collect()), nil
	return fault
}

// boundLog keeps host memory flat in a program that never calls Sync.
func (s *Stream) boundLog() {
	if s.logged.Load() < maxLogged || s.queue.Capturing() {
		return
	}
	s.syncing.Lock()
	defer s.syncing.Unlock()
	if s.logged.Load() >= maxLogged { // not so after another goroutine's Sync or Close
		s.fault = cmp.Or(s.fault, s.collect())
	}
}

// collect needs s.syncing. Other goroutines may launch while it waits, unless there are prints to read.
func (s *Stream) collect() error {
	s.mu.Lock()
	launches := s.log
	launches.captured = s.captured.origins
	launches.include(s.captured.reports)
	s.log, s.spare = log{direct: s.spare[:0]}, launches.direct
	s.logged.Store(0)
	for _, in := range launches.graphs {
		in.logged = false
	}
	mailbox := s.queue.Mailbox()[:statusBytes]
	var err error
	if launches.faults {
		err = errors.Join(s.queue.Do(&device.Copy{Host: mailbox, Device: s.status, ToHost: true}), s.queue.Do((*device.Zero)(&s.status)))
	}
	if launches.prints {
		defer s.mu.Unlock()
	} else {
		s.mu.Unlock()
	}
	if err := cmp.Or(s.queue.Wait(), err); err != nil {
		return fmt.Errorf("gotile: device %s has failed: %w", s.device.name, err)
	}
	if launches.prints {
		err = s.flushPrints(&launches)
	}
	var status abi.Status
	if launches.faults {
		copy(bytesOf(&status), mailbox)
	}
	return cmp.Or(s.queue.Failure(), launches.fault(&status), err)
}

var errDamagedReport = errors.New("gotile: a kernel's report is damaged: something wrote outside its arrays; if it has Hints.Unchecked, drop that")

func (g *log) fault(status *abi.Status) error {
	if status.Claim == 0 {
		return nil
	}
	o := g.find(status.Claim)
	if o == nil || int(status.Site) >= len(o.recipe.Faults) {
		return errDamagedReport
	}
	site, block := o.recipe.Faults[status.Site], int(status.Block)
	values := make([]any, site.Values)
	for i := range values {
		values[i] = status.Values[i]
	}
	site.Pos.Column, site.Pos.Offset = 0, 0 // as on the cpu device
	return &diag.Fault{
		Pos: site.Pos, Message: fmt.Sprintf(site.Format, values...), Thread: int(status.Thread),
		Block: [3]int{block % o.counts[0], block / o.counts[0] % o.counts[1], block / o.counts[0] / o.counts[1]},
	}
}
