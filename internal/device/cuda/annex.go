package cuda

import (
	"errors"
	"runtime"
	"time"
	"unsafe"

	"github.com/gotile/gotile/internal/device"
)

// A running kernel may be waiting for the very one that has to be loaded, so that the GPU never falls quiet. That
// one then goes into an annex: a context of its own, which the GPU runs in turns with the primary one, as it does
// another process. Memory from a pool or shared with peers belongs to the GPU, and not to a context. An annex takes some
// hundreds of MB, so it is made only after a wait, and the module moves home once the GPU is quiet.
const (
	otherRankPatience = 250 * time.Millisecond // where the waiting kernel is another Device's
	ownPatience       = 3 * time.Second        // where it is likely to be waiting for another GPU or process
	mostAnnexes       = 8
)

// loadSomewhere needs m.loading.
func (d *Device) loadSomewhere(m *Module) (c *code, err error) {
	for start := time.Now(); !d.quietly(func() { c, err = d.loadIn(&d.home, m.program) }); {
		waited := time.Since(start)
		if !d.anyStream(func(s *stream) bool {
			if s.owner != d {
				return waited > otherRankPatience && s.waiting()
			}
			return waited > ownPatience && !s.foreign && s.waiting() // another library's memory may belong to its context
		}) {
			if d.anyStream((*stream).waiting) {
				time.Sleep(holdLaunches) // it may need the launches that have been held back
			}
			continue
		}
		if d.OutsideCapture(func() error { c, err = d.loadInAnnex(m); return err }) == nil {
			return c, nil
		}
		start = time.Now() // all that is left is to wait
	}
	return c, err
}

func (g *gpu) loadInAnnex(m *Module) (*code, error) {
	annex, err := g.newAnnex()
	if err != nil {
		return nil, err
	}
	c, err := g.loadIn(annex, m.program)
	if err != nil {
		g.later(func() { g.closeAnnex(annex) })
		return nil, err
	}
	g.later(func() { g.moveHome(m) })
	return c, nil
}

func (g *gpu) newAnnex() (*home, error) {
	if !g.countAnnexes(1) {
		return nil, errors.New("too many annexes")
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	annex := &home{passing: true}
	if err := cuCtxCreate.call(uintptr(unsafe.Pointer(&annex.context)), 0, g.card.handle); err != nil {
		g.countAnnexes(-1)
		return nil, err
	}
	gpus.Lock()
	for _, other := range gpus.byOrdinal {
		cuCtxEnablePeerAccess.call(other.context, 0) // which fails where the primary context has no access either
	}
	gpus.Unlock()
	var popped uintptr
	return annex, cuCtxPopCurrent.call(uintptr(unsafe.Pointer(&popped)))
}

func (g *gpu) countAnnexes(change int) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.annexes+change > mostAnnexes {
		return false
	}
	g.annexes += change
	return true
}

func (g *gpu) closeAnnex(annex *home) {
	cuCtxDestroy.call(annex.context)
	g.countAnnexes(-1)
}

// unload needs a quiet GPU.
func (g *gpu) unload(c *code) {
	if c.passing {
		g.closeAnnex(c.home)
	} else {
		cuModuleUnload.call(c.module)
	}
}

// moveHome needs a quiet GPU.
func (g *gpu) moveHome(m *Module) error {
	m.loading.Lock()
	defer m.loading.Unlock()
	old := m.code.Load()
	if old == nil || !old.passing {
		return nil
	}
	c, err := g.loadIn(&g.home, m.program)
	if err == nil {
		m.code.Store(c)
		g.unload(old)
	}
	return err
}

// bringHome waits for as long as that takes.
func (g *gpu) bringHome(m *Module) (err error) {
	for !g.quietly(func() { err = g.moveHome(m) }) {
	}
	return err
}

// launchInAnnex runs c on a stream of the annex, in the place that it would have had on s.
func (s *stream) launchInAnnex(c *device.Launch, annex *home) error {
	earlier, err := s.mark()
	if err != nil {
		return err
	}
	err = annex.OutsideCapture(func() error {
		var side uintptr
		if err := cuStreamCreate.call(uintptr(unsafe.Pointer(&side)), nonBlocking); err != nil {
			return err
		}
		defer cuStreamDestroy.call(side) // it lasts until its work is done, as does the event
		done, err := annex.newEvent()
		if err != nil {
			return err
		}
		defer cuEventDestroy.call(done)
		if err := cuStreamWaitEvent.call(side, earlier, 0); err != nil {
			return err
		}
		v := annex.enter()
		defer v.leave()
		return errors.Join(v.launch(c, side, false), cuEventRecord.call(done, side), s.call(cuStreamWaitEvent, s.handle, done, 0))
	})
	return errors.Join(err, s.markWaiter())
}
