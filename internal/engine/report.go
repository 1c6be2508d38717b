package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/gotile/gotile/internal/abi"
	"github.com/gotile/gotile/internal/device"
	"github.com/gotile/gotile/internal/device/sim"
	"github.com/gotile/gotile/internal/diag"
	"github.com/gotile/gotile/internal/view"
)

// A kernel's report names its launch by abi.Header.Launch. The id of a direct launch
// follows from its number among the stream's commands. Those in graphs are fixed, and
// have graphBit, or capturedBit alone in another library's graph.
const graphBit, capturedBit = 1 << 31, 1 << 30

const directIDs = capturedBit - 1

func idOf(command uint64) uint32 { return uint32(command%directIDs) + 1 }
func (s *Stream) nextID() uint32 { return idOf(s.queued.Load() + 1) }

// maxLogged is how many launches a stream takes before it collects their reports unasked.
const maxLogged = 1 << 16

const statusBytes = int(unsafe.Sizeof(abi.Status{}))

// log is the commands after Stream.settled.
type log struct {
	commands []origin // zero for all but direct launches
	graphs   map[*instance]span
	prints   bool
}

// origin is what it takes to read the report of a launch.
type origin struct {
	*kernel
	counts [3]int
}

// A failure is an error for a Sync to return, and the commands whose results it spoils.
type failure struct {
	first, last uint64
	err         error
	cancelled   bool
}

// mostFailures bounds those that are told apart. The last stands for all after it.
const mostFailures = 64

// record logs the command that has just been queued, which uses what s holds.
func (s *Stream) record(o origin, written []*view.Buffer) span {
	s.log.commands = append(s.log.commands, o)
	load := int64(1)
	if o.kernel != nil {
		s.log.prints = s.log.prints || o.recipe != nil && len(o.recipe.Prints) > 0
		if !o.launched.Load() {
			o.launched.Store(true)
			load = maxLogged / mostRecent // the log must not keep many more kernels than the device does
		}
	}
	s.load.Add(load)
	n := s.queued.Add(1)
	s.inherited = append(s.inherited[:0], span{s, n, n})
	for _, a := range s.held {
		s.inherited = a.lineage().appendTo(s.inherited)
	}
	bequeath(s.inherited, written)
	if o.kernel == nil && slices.ContainsFunc(written, isPinned) {
		s.delivered.absorb(s.inherited)
	}
	return span{s, n, n}
}

func isPinned(b *view.Buffer) bool { return allocationOf(b).memory.Origin == device.Pinned }

func (s *Stream) recordReplay(in *instance, written []*view.Buffer) {
	replays := s.record(origin{}, written)
	if earlier, ok := s.log.graphs[in]; ok {
		replays.first = earlier.first
	} else if in.fresh {
		in.fresh = false
		s.load.Add(maxLogged / mostRecent) // it keeps its kernels
	}
	s.log.graphs[in], s.log.prints = replays, s.log.prints || in.prints
}

// find returns the launch with the given id, and the commands that it may have run in; or nil and all.
func (s *Stream) find(id uint32) (*origin, span) {
	first := s.settled.Load() + 1
	all := span{s, first, max(first, s.queued.Load())}
	switch {
	case id&graphBit != 0:
		for in, replays := range s.log.graphs {
			if i := (id - in.firstID) &^ graphBit; i < uint32(len(in.origins)) {
				return &in.origins[i], span{s, max(first, replays.first), replays.last}
			}
		}
	case id&capturedBit != 0:
		if i := int(id - capturedBit); i < len(s.captured.origins) {
			return &s.captured.origins[i], all
		}
	case id != 0:
		if i := uint64(id+directIDs-idOf(first)) % directIDs; i < uint64(len(s.log.commands)) && s.log.commands[i].kernel != nil {
			return &s.log.commands[i], span{s, first + i, first + i}
		}
	}
	return nil, all
}

// boundLog keeps host memory flat in a program that never calls Sync.
func (s *Stream) boundLog() {
	if s.load.Load() >= maxLogged && !s.queue.Capturing() {
		s.collect(s.queue.Wait) // it can fail only with the device, which the next Sync reports
	}
}

// collect waits for the work queued so far, writes its prints, and adds its failures to
// s.failures. Other goroutines may launch while it waits, unless there is something to read.
func (s *Stream) collect(wait func() error) error {
	end, load := s.queued.Load(), s.load.Load()
	if err := wait(); err != nil {
		return s.device.failed(err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.log.prints || s.captured.prints || s.alarmed() {
		return s.harvest(wait)
	}
	s.settle(end, load)
	return nil
}

// collectIfAlarmed takes no lock in the usual case: s may be stuck in a launch, behind a kernel that waits for the caller's next.
func (s *Stream) collectIfAlarmed() error {
	if !s.alarmed() && !s.reporting.Load() {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.alarmed() {
		return nil
	}
	return s.harvest(s.wait)
}

// alarmed reports whether some command that is not settled has failed, or may have.
func (s *Stream) alarmed() bool {
	return s.settled.Load() != forEver && (s.queue.Signals().Alarm.Load() != 0 || s.cancelled.Load() != nil)
}

// settle forgets the commands up to end, which were so much of the load.
func (s *Stream) settle(end uint64, load int64) {
	settled := s.settled.Load()
	if end <= settled {
		return
	}
	s.log.commands = slices.Delete(s.log.commands, 0, int(end-settled))
	for in, replays := range s.log.graphs {
		if replays.last <= end {
			delete(s.log.graphs, in)
		}
	}
	s.load.Store(max(s.load.Load()-load, int64(len(s.log.commands))))
	s.settled.Store(end)
}

// harvest reads all that the stream has to tell, once it is idle. It needs s.mu.
func (s *Stream) harvest(wait func() error) error {
	if s.settled.Load() == forEver {
		return nil
	} else if err := wait(); err != nil {
		return s.device.failed(err)
	}
	s.reporting.Store(true)
	defer s.reporting.Store(false)
	cancelled := s.cancelled.Load()
	s.queue.Signals().Alarm.Store(0)
	s.queue.Signals().Cancelled.Store(0)
	status, err := s.readStatus()
	if err == nil && status != (abi.Status{}) {
		err = s.zero(s.status)
	}
	if err == nil && s.device.GPU() == nil {
		err = s.clearCounters()
	}
	if err != nil {
		return s.device.failed(err)
	}
	s.fail(s.failureOf(&status))
	if _, all := s.find(0); cancelled != nil {
		s.fail(failure{all.first, all.last, *cancelled, true})
	}
	if s.log.prints || s.captured.prints {
		s.fail(failure{err: s.flushPrints()})
	}
	s.log.prints = false
	s.settle(s.queued.Load(), s.load.Load())
	return nil
}

func (s *Stream) readStatus() (status abi.Status, err error) {
	err = s.device.backend.Copy(&device.Copy{Host: bytesOf(&status), Device: s.status, ToHost: true})
	return status, err
}

// zero clears the stream's own memory at once, from outside the stream.
func (s *Stream) zero(m device.Memory) error {
	return s.device.backend.Copy(&device.Copy{Host: make([]byte, m.Bytes), Device: m})
}

func (d *Device) failed(err error) error {
	return fmt.Errorf("gotile: device %s has failed: %w", d.name, err)
}

// fail adds a failure, if it has an error. It needs s.mu.
func (s *Stream) fail(f failure) {
	if f.err == nil {
		return
	}
	var all []failure
	if old := s.failures.Load(); old != nil {
		all = slices.Clone(*old)
	}
	if len(all) < mostFailures {
		all = append(all, f)
	} else {
		all[len(all)-1].last = max(all[len(all)-1].last, f.last)
	}
	s.failures.Store(&all)
}

// outcome takes the failures, and returns the first that is no cancellation, with the first that is; or else err.
func (s *Stream) outcome(err error) error {
	if s.failures.Load() == nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	taken := s.failures.Swap(nil)
	if taken == nil {
		return err
	}
	var fault, cancellation error
	for _, f := range *taken {
		if f.cancelled {
			cancellation = cmp.Or(cancellation, f.err)
		} else {
			fault = cmp.Or(fault, f.err)
		}
	}
	if fault != nil && cancellation != nil {
		return errors.Join(fault, cancellation)
	}
	return cmp.Or(fault, cancellation)
}

// failureOf joins the report of the kernels with that of the host. Each names only the first and
// the last launch that failed, so those between them count as failed too.
func (s *Stream) failureOf(status *abi.Status) failure {
	f := failure{first: forEver, err: s.faultOf(status)}
	cover := func(ids ...uint32) {
		for _, id := range ids {
			_, commands := s.find(id)
			f.first, f.last = min(f.first, commands.first), max(f.last, commands.last)
		}
	}
	if status.Claim != 0 {
		cover(status.Claim, cmp.Or(status.Aborted, status.Claim))
		for in, replays := range s.log.graphs {
			if in.faults { // it has cleared Aborted
				f.last = max(f.last, replays.last)
			}
		}
	}
	if onHost, ok := errors.AsType[*device.Failure](s.queue.Failure()); ok {
		cover(onHost.First, onHost.Last)
		finding, simulated := onHost.Err.(*sim.Finding)
		if simulated {
			f.last = max(f.last, s.queued.Load()) // a launch that is cut short may leave its tickets to spoil all after it
		}
		// After a fault, blocks may well race: one that has left no longer keeps the others apart.
		if f.err == nil || !simulated || finding.Check != sim.BlockRace {
			f.err = onHost.Err
		}
	}
	return f
}

var errDamagedReport = errors.New("gotile: a kernel's report is damaged: something wrote outside its arrays; if it has Hints.Unchecked, drop that")

func (s *Stream) faultOf(status *abi.Status) error {
	if status.Claim == 0 {
		return nil
	}
	o, _ := s.find(status.Claim)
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

// Alarmed reports whether Poll may have something to return. It costs next to nothing.
func (s *Stream) Alarmed() bool {
	return s.failures.Load() != nil || s.queue.Signals().Alarm.Load() != 0
}

// Poll returns a fault that has happened on a borrowed stream, as Sync would, but leaves the later
// work to go on. It waits only if the fault is in a replay of the owner's, whose end is unknown.
func (s *Stream) Poll() error {
	return s.device.entered(func() error { return s.outcome(s.peek()) })
}

func (s *Stream) peek() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reporting.Store(true)
	defer s.reporting.Store(false)
	if s.closed || s.queue.Signals().Alarm.Swap(0) == 0 {
		return nil
	}
	status, err := s.readStatus()
	if err != nil {
		return s.device.failed(err)
	} else if status.Claim&capturedBit != 0 {
		return s.harvest(s.wait)
	}
	s.fail(failure{err: s.faultOf(&status)})
	return prefixed(s.zero(s.status.Slice(int(unsafe.Offsetof(status.Claim)), 4)))
}
