package engine

import (
	"bytes"
	"context"
	"fmt"
	"reflect"
	"strings"

	"github.com/gotile/gotile/internal/bulk"
	"github.com/gotile/gotile/internal/compiler"
	"github.com/gotile/gotile/internal/device"
	"github.com/gotile/gotile/internal/device/cpu"
	"github.com/gotile/gotile/internal/diag"
	"github.com/gotile/gotile/internal/native"
	"github.com/gotile/gotile/internal/signature"
	"github.com/gotile/gotile/internal/view"
	"github.com/gotile/gotile/tile"
)

// launch is a kernel value that is taken apart and then, by prepare, compiled and checked. Its args must be released.
type launch struct {
	*kernel
	value   tile.Kernel
	args    *signature.Arguments
	counts  [3]int
	hints   tile.Hints
	errGrid error
}

func (l *launch) blocks() int { return l.counts[0] * l.counts[1] * l.counts[2] }

// Launch compiles k if needed, and queues it.
func (s *Stream) Launch(k tile.Kernel) error {
	copied := standInFor(k)
	defer copied.release()
	if c, ok := copied.kernel.(Call); ok {
		return s.call(c)
	}
	l, err := s.device.enterWith(copied.kernel)
	if err != nil {
		return err
	}
	defer s.device.leaveWith(&l)
	if s.queue.Capturing() {
		return s.launchCaptured(&l)
	} else if err := s.prepare(&l); err != nil {
		return err
	}
	s.handOver()
	s.boundLog()
	return s.submit(context.Background(), &l)
}

// enterWith runs k's host code and then enters d, since that code may do anything, even close d.
func (d *Device) enterWith(k tile.Kernel) (l launch, err error) {
	// Grid comes first, since it may change k. Its error comes last, since the others say more.
	l.value = k
	l.counts, l.errGrid = gridOf(k)
	errPack := l.pack()
	if err := d.enter(); err != nil {
		return l, err
	} else if errPack != nil {
		d.leave()
	}
	return l, errPack
}

func (d *Device) leaveWith(l *launch) {
	l.args.Release()
	d.leave()
}

// detach gives l a deep copy of its value, which may outlast the user's call.
func (l *launch) detach() {
	l.value = signature.Clone(l.value, func(*view.View, int) {}).(tile.Kernel)
	l.args.Release()
	l.args, _ = signature.Pack(l.value, l.hints) // it has been packed once
}

// prepare compiles l if needed, and checks it. After an error, l.kernel says whether it compiled.
func (d *Device) prepare(l *launch, beforeLoading func()) (err error) {
	if l.kernel, err = d.kernelFor(l.args, beforeLoading); err != nil {
		return err
	}
	if err := d.checkArrays(l); err != nil {
		return err
	} else if l.errGrid != nil {
		return fmt.Errorf("%w%s", l.errGrid, signature.LeftAtZero(l.signature.ZeroConstants()))
	}
	return l.checkJoin()
}

func (s *Stream) prepare(l *launch) error {
	return s.device.prepare(l, func() {
		if s.foreign { // a load waits for the device's own streams, and is the better for knowing of this one's work
			s.device.frees.WaitFor(s.queue)
		}
	})
}

func (l *launch) pack() (err error) {
	if l.hints, err = hintsOf(l.value); err != nil {
		return err
	} else if l.args, err = signature.Pack(l.value, l.hints); err != nil {
		return locate(err, l.value)
	}
	return nil
}

func pack(k tile.Kernel) (*signature.Arguments, error) {
	l := launch{value: k}
	err := l.pack()
	return l.args, err
}

func hintsOf(k tile.Kernel) (_ tile.Hints, err error) {
	h, ok := k.(hinted)
	if v := reflect.ValueOf(k); !ok || v.Kind() == reflect.Pointer && v.IsNil() {
		return tile.Hints{}, nil
	}
	defer recoverMethod(k, "Hints", &err)
	hints := h.Hints()
	if n := hints.Registers; n != 0 && (n < 24 || n > 256 || n%8 != 0) {
		return hints, fmt.Errorf("gotile: %T.Hints: Registers is %d, but must be 0, or a multiple of 8 from 24 to 256", k, n)
	}
	for i, s := range [...]tile.Switch{hints.Producer, hints.Defer, hints.PingPong} {
		if s > tile.Off {
			return hints, fmt.Errorf("gotile: %T.Hints: %s is %d, but must be 0, tile.On or tile.Off", k, [...]string{"Producer", "Defer", "PingPong"}[i], s)
		}
	}
	return hints, nil
}

func gridOf(k tile.Kernel) (counts [3]int, err error) {
	defer recoverMethod(k, "Grid", &err)
	if counts, err = view.Grid(k.Grid()).Counts(); err != nil {
		err = refuse(k, "%v", err)
	}
	return counts, err
}

// recoverMethod turns a panic in a kernel's host code, as of a view of an array left zero, into an error.
func recoverMethod(k tile.Kernel, method string, err *error) {
	r := recover()
	if failure, ok := r.(diag.Failure); ok {
		*err = refuse(k, "in %s: %s", method, string(failure))
	} else if r != nil {
		*err = refuse(k, "%s panics: %v", method, r)
	}
}

func (d *Device) checkArrays(l *launch) error {
	for i, facts := range l.signature.Arrays {
		_, views := l.args.Array(i)
		for ordinal, v := range views {
			if err := d.checkArray(v, l.effects.Arrays[i]); err != nil {
				return refuse(l.value, "field %s: %v", elementName(facts, ordinal), err)
			}
		}
	}
	return nil
}

func (d *Device) checkArray(v *view.View, use compiler.Use) error {
	a := allocationOf(v.Buffer)
	if err := a.usableOn(d); err != nil {
		return err
	}
	if loan, ok := v.Buffer.Owner.(*Loan); ok && use&compiler.Written != 0 && loan.ReadOnly != "" {
		return fmt.Errorf("the kernel may write to it, and %s", loan.ReadOnly)
	}
	// What peers share has been asked about already.
	if use&compiler.SystemAtomic != 0 && a.foreign && d.GPU() != nil && v.Len() > 0 {
		if err := d.GPU().CheckSystemAtomics(v.Buffer.Address+uint64(v.Offset), use&compiler.SystemUpdate != 0); err != nil {
			return fmt.Errorf("the kernel's tile.System atomics cannot work on it: %w", err)
		}
	}
	return nil
}

// appendWritten adds the buffers that l may write.
func (l *launch) appendWritten(buffers []*view.Buffer) []*view.Buffer {
	for i, use := range l.effects.Arrays {
		if _, views := l.args.Array(i); use&compiler.Written != 0 {
			for _, v := range views {
				buffers = append(buffers, v.Buffer)
			}
		}
	}
	return buffers
}

func elementName(facts *signature.ArrayFacts, ordinal int) string {
	if strings.Count(facts.Name, "[]") != 1 {
		return facts.Name
	}
	return strings.Replace(facts.Name, "[]", fmt.Sprintf("[%d]", ordinal), 1)
}

// submit queues l, unless ctx has ended: whoever cancels the stream for that takes s.mu afterwards.
func (s *Stream) submit(ctx context.Context, l *launch) error {
	if err := s.lock(); err != nil {
		return err
	}
	defer s.unlock()
	if ctx.Err() != nil {
		return cancellation(ctx)
	}
	if l.blocks() > 0 {
		for _, v := range l.args.Views {
			if err := s.use(v.Buffer); err != nil {
				return refuse(l.value, "%v", err)
			}
		}
		if err := s.queueLaunch(l); err != nil {
			return err
		}
		s.written = l.appendWritten(s.written[:0])
		s.record(origin{l.kernel, l.counts}, s.written)
		clear(s.written)
	}
	s.device.launches.Add(1)
	return nil
}

func (s *Stream) queueLaunch(l *launch) error {
	if l.recipe == nil {
		return s.queue.Do(l.native(s.nextID()))
	}
	if size := l.tableBytes(); size > s.table.Bytes {
		table, err := s.alloc(2*size, false)
		if err != nil {
			return err
		}
		s.free(s.table)
		s.table, s.uploaded = table, s.uploaded[:0]
	}
	e := &s.encoder
	if err := e.encode(s, l, s.nextID(), s.table.Address, &s.workspace); err != nil {
		return err
	}
	if len(e.table) > 0 && !bytes.Equal(e.table, s.uploaded) {
		s.upload = device.Upload{To: s.table, Data: e.table}
		if err := s.queue.Do(&s.upload); err != nil {
			return prefixed(err)
		}
		s.uploaded, e.table = e.table, s.uploaded
	}
	return prefixed(s.queue.Do(&e.command))
}

// native is the command that runs l on the cpu device. Its arrays are held.
func (l *launch) native(id uint32) *device.Native {
	grid, written := native.Grid{Counts: l.counts, Apart: !l.effects.Meets}, l.appendWritten(nil)
	// A load of what cannot change need not copy. The race detector, though, must see it where it is made.
	borrows, changing := !l.effects.Orders && !bulk.RaceDetector, l.changing()
	copied := signature.Clone(l.value, func(v *view.View, _ int) {
		v.Host, v.Constant = pointerTo(v.Buffer.Address), borrows && !changing[v.Buffer.Address+uint64(v.Offset)]
	}).(tile.Kernel)
	return &device.Native{ID: id, Run: func(ctx context.Context) error {
		err := cpu.Run(ctx, copied, grid)
		if err != native.ErrRunaway {
			return err
		}
		for _, b := range written {
			if _, borrowed := b.Owner.(*Loan); !borrowed {
				allocationOf(b).overrun.Store(true)
			}
		}
		return fmt.Errorf("%w: %w", ErrUnfinished, err)
	}}
}

// changing returns the first addresses of the arrays that l may write, and of those that overlap them.
func (l *launch) changing() map[uint64]bool {
	written, addresses := make([]bool, len(l.effects.Arrays)), map[uint64]bool{}
	for i, facts := range l.signature.Arrays {
		written[facts.Group] = written[facts.Group] || l.effects.Arrays[i]&compiler.Written != 0
	}
	for i, facts := range l.signature.Arrays {
		if _, views := l.args.Array(i); written[facts.Group] {
			for _, v := range views {
				addresses[v.Buffer.Address+uint64(v.Offset)] = true
			}
		}
	}
	return addresses
}
