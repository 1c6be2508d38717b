package engine

import (
	"bytes"
	"cmp"
	"fmt"
	"reflect"
	"strings"

	"github.com/gotile/gotile/internal/device"
	"github.com/gotile/gotile/internal/device/cpu"
	"github.com/gotile/gotile/internal/diag"
	"github.com/gotile/gotile/internal/signature"
	"github.com/gotile/gotile/internal/view"
	"github.com/gotile/gotile/tile"
)

// launch is a kernel value that is compiled and checked. Its args must be released.
type launch struct {
	*kernel
	value  tile.Kernel
	args   *signature.Arguments
	counts [3]int
}

func (l *launch) blocks() int { return l.counts[0] * l.counts[1] * l.counts[2] }

// Launch compiles k if needed, and queues it.
func (s *Stream) Launch(k tile.Kernel) error {
	copied := standInFor(k)
	defer copied.release()
	if err := s.device.enter(); err != nil {
		return err
	}
	defer s.device.leave()
	if s.queue.Capturing() {
		return s.device.backend.OutsideCapture(func() error { return s.launchCaptured(copied.kernel) })
	}
	l, err := s.device.prepare(copied.kernel)
	if err != nil {
		return err
	}
	defer l.args.Release()
	s.boundLog()
	return s.submit(&l)
}

// Run is Launch and Sync with no other Sync in between, so that the caller gets its own fault.
func (s *Stream) Run(k tile.Kernel) error {
	copied := standInFor(k)
	defer copied.release()
	if err := s.device.enter(); err != nil {
		return err
	}
	defer s.device.leave()
	l, err := s.device.prepare(copied.kernel)
	if err != nil {
		return err
	}
	defer l.args.Release()
	s.syncing.Lock()
	defer s.syncing.Unlock()
	if err := s.submit(&l); err != nil {
		return err
	}
	return s.sync()
}

// prepare compiles k if needed, and checks it. After an error, l.kernel says whether k compiled.
func (d *Device) prepare(k tile.Kernel) (l launch, err error) {
	// Grid comes first, since it may change k. Its error comes last, since the others say more.
	counts, errGrid := gridOf(k)
	l.value, l.counts = k, counts
	if l.args, err = pack(k); err != nil {
		return l, err
	}
	if l.kernel, err = d.kernelFor(l.args); err == nil {
		err = cmp.Or(d.checkArrays(&l), errGrid)
	}
	if err != nil {
		l.args.Release()
	}
	return l, err
}

func pack(k tile.Kernel) (*signature.Arguments, error) {
	hints, err := hintsOf(k)
	if err != nil {
		return nil, err
	}
	args, err := signature.Pack(k, hints)
	if err != nil {
		return nil, locate(err, k)
	}
	return args, nil
}

func hintsOf(k tile.Kernel) (_ tile.Hints, err error) {
	h, ok := k.(hinted)
	if v := reflect.ValueOf(k); !ok || v.Kind() == reflect.Pointer && v.IsNil() {
		return tile.Hints{}, nil
	}
	defer recoverMethod(k, "Hints", &err)
	return h.Hints(), nil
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
	for i, layout := range l.signature.Arrays {
		_, views := l.args.Array(i)
		for ordinal, v := range views {
			if err := allocationOf(v.Buffer).usableOn(d); err != nil {
				return refuse(l.value, "field %s: %v", elementName(layout, ordinal), err)
			}
		}
	}
	return nil
}

func elementName(l *signature.Layout, ordinal int) string {
	if strings.Count(l.Name, "[]") != 1 {
		return l.Name
	}
	return strings.Replace(l.Name, "[]", fmt.Sprintf("[%d]", ordinal), 1)
}

func (s *Stream) submit(l *launch) error {
	if err := s.lock(); err != nil {
		return err
	}
	defer s.unlock()
	if l.blocks() > 0 {
		for _, v := range l.args.Views {
			if err := s.use(v.Buffer); err != nil {
				return refuse(l.value, "%v", err)
			}
		}
		if err := s.queueLaunch(l); err != nil {
			return err
		}
	}
	s.device.launches.Add(1)
	return nil
}

func (s *Stream) queueLaunch(l *launch) error {
	if l.recipe == nil {
		return s.queue.Do(l.native())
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
	if err := e.encode(s, l, s.log.add(l), s.table.Address); err != nil {
		return err
	}
	s.logged.Add(1)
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
func (l *launch) native() device.Native {
	counts := l.counts
	copied := signature.Clone(l.value, func(v *view.View, _ int) {
		v.Host = pointerTo(v.Buffer.Address)
	}).(tile.Kernel)
	return func() error { return cpu.Run(copied, counts) }
}
