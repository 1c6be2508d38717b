package cuda

import (
	"errors"
	"fmt"
	"runtime"
	"unsafe"

	"github.com/gotile/gotile/internal/device"
)

// events are those of a stream. They are of its context, which for a wrapped one need not be the primary one.
type events struct {
	home
	latest uintptr // recorded for whoever waits
	waiter uintptr // recorded after each launch that may wait for another
}

// events makes them at the first call, which comes outside a capture, since there a stream may not be asked for its context.
func (s *stream) events() (_ *events, err error) {
	if e := s.bound.Load(); e != nil {
		return e, nil
	}
	s.binding.Lock()
	defer s.binding.Unlock()
	if e := s.bound.Load(); e != nil {
		return e, nil
	}
	e := &events{home: s.home}
	if s.foreign {
		e.home, err = s.homeOf(s.handle)
	}
	if err == nil {
		e.latest, err = e.newEvent()
	}
	if err == nil {
		e.waiter, err = e.newEvent()
	}
	if err != nil {
		e.destroy()
		return nil, err
	}
	s.bound.Store(e)
	return e, nil
}

// homeOf refuses a stream on which g's kernels cannot run.
func (g *gpu) homeOf(stream uintptr) (h home, err error) {
	if err := g.call(cuStreamGetCtx, stream, uintptr(unsafe.Pointer(&h.context))); err != nil || h == g.home {
		return g.home, err
	}
	h.passing = true
	var card int32
	var green uintptr
	if err := h.call(cuCtxGetDevice, uintptr(unsafe.Pointer(&card))); err != nil {
		return h, err
	} else if uintptr(card) != g.card.handle {
		return h, fmt.Errorf("the stream is of GPU %d, and this device is GPU %d", card, g.card.Ordinal)
	} else if cuStreamGetGreenCtx.address == 0 || h.call(cuStreamGetGreenCtx, stream, uintptr(unsafe.Pointer(&green))) != nil || green == 0 {
		return h, errors.New("the stream is of a context that has none of gotile's kernels: make it in the GPU's primary context, or in a green one")
	}
	return h, nil
}

func (e *events) destroy() {
	for _, event := range []uintptr{e.latest, e.waiter} {
		if event != 0 {
			e.call(cuEventDestroy, event)
		}
	}
}

// newEvent returns one that the streams of c can record.
func (c *home) newEvent() (event uintptr, err error) {
	err = c.call(cuEventCreate, uintptr(unsafe.Pointer(&event)), noTiming)
	return event, err
}

func (c *home) record(event, stream uintptr) error {
	v := c.enter()
	defer v.leave()
	return v.call(cuEventRecord, event, stream)
}

// pending reports whether an event has yet to happen. On a GPU that has failed, none has.
func (c *home) pending(event uintptr) bool { return isCode(c.ask(cuEventQuery, event), errNotReady) }

// mark returns an event for the work queued so far. Another call may record it again, which only makes a wait longer.
func (s *stream) mark() (event uintptr, err error) {
	e, err := s.events()
	if err != nil {
		return 0, err
	}
	return e.latest, e.record(e.latest, s.handle)
}

// markWaiter follows a launch that may wait for another.
func (s *stream) markWaiter() error {
	e, err := s.events()
	if err != nil {
		return err
	}
	return e.record(e.waiter, s.handle)
}

// Mark returns a call that reports whether the work queued so far on a stream is done. It never waits.
func Mark(queue device.Stream) (done func() bool, err error) {
	s := queue.(*stream)
	e, err := s.events()
	if err != nil {
		return nil, err
	}
	own := &events{home: e.home}
	if own.latest, err = e.newEvent(); err != nil {
		return nil, err
	}
	runtime.AddCleanup(own, func(e events) { e.destroy() }, *own)
	return func() bool { defer runtime.KeepAlive(own); return !own.pending(own.latest) }, e.record(own.latest, s.handle)
}
