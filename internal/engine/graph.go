package engine

import (
	"context"
	"errors"
	"sync"

	"github.com/gotile/gotile/internal/device"
	"github.com/gotile/gotile/internal/signature"
	"github.com/gotile/gotile/internal/view"
	"github.com/gotile/gotile/tile"
)

// Graph has no exported field, since gotile.Graph is declared as one.
type Graph struct {
	device *Device

	mu       sync.RWMutex
	closed   bool
	steps    []step
	buffers  []*view.Buffer // each once; the graph keeps them reachable
	written  []*view.Buffer // those that it may write, each once
	launches int
}

// step is a launch, whose value is a private copy and whose args are gone, or else a command.
type step struct {
	launch
	command device.Command
}

// Recorder is the Queue that Capture hands out.
type Recorder struct {
	device *Device

	mu          sync.Mutex
	graph       *Graph // nil once Capture has returned
	has, writes map[*view.Buffer]bool
}

// Capture records the work that record queues, and runs none of it.
func (d *Device) Capture(record func(r *Recorder) error) (*Graph, error) {
	if err := d.enter(); err != nil {
		return nil, err
	}
	d.leave() // record is the user's, and may do anything
	g := &Graph{device: d}
	r := &Recorder{device: d, graph: g, has: map[*view.Buffer]bool{}, writes: map[*view.Buffer]bool{}}
	defer func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.graph, r.has, r.writes = nil, nil, nil
	}()
	if err := record(r); err != nil {
		return nil, err
	}
	return g, nil
}

func (r *Recorder) Device() *Device { return r.device }

func (r *Recorder) Sync() error {
	return errors.New("gotile: captured work does not run until the graph is launched, so there is nothing to Sync")
}

func (r *Recorder) SyncContext(context.Context) error { return r.Sync() }

// Launch records a deep copy of k.
func (r *Recorder) Launch(k tile.Kernel) error {
	copied := standInFor(k)
	defer copied.release()
	if c, ok := copied.kernel.(Call); ok {
		return r.add([]step{{command: c.Command}}, c.Buffers, c.Buffers, 0)
	}
	l, err := r.device.enterWith(copied.kernel)
	if err != nil {
		return err
	}
	defer r.device.leaveWith(&l)
	if err := r.device.prepare(&l, func() {}); err != nil {
		return err
	} else if l.blocks() == 0 {
		return r.add(nil, nil, nil, 1)
	}
	var buffers []*view.Buffer
	kept := launch{kernel: l.kernel, counts: l.counts}
	kept.value = signature.Clone(l.value, func(v *view.View, _ int) { buffers = append(buffers, v.Buffer) }).(tile.Kernel)
	return r.add([]step{{launch: kept}}, buffers, l.appendWritten(nil), 1)
}

func (r *Recorder) transfer(c *device.Copy, to, from *view.Buffer) error {
	return r.add([]step{{command: c}}, []*view.Buffer{to, from}, []*view.Buffer{to}, 0)
}

func (r *Recorder) replay(g *Graph) error { return r.add(g.steps, g.buffers, g.written, g.launches) }

func (r *Recorder) add(steps []step, buffers, written []*view.Buffer, launches int) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	g := r.graph
	if g == nil {
		return errors.New("gotile: the capture is over: use its queue only inside the function given to Capture")
	}
	g.steps, g.launches = append(g.steps, steps...), g.launches+launches
	g.buffers, g.written = appendNew(g.buffers, buffers, r.has), appendNew(g.written, written, r.writes)
	return nil
}

func appendNew(list, buffers []*view.Buffer, listed map[*view.Buffer]bool) []*view.Buffer {
	for _, b := range buffers {
		if !listed[b] {
			listed[b], list = true, append(list, b)
		}
	}
	return list
}

// Launch queues the graph's work on q.
func (g *Graph) Launch(q Queue) error { return g.on(q, func() error { return q.replay(g) }) }

// on calls f, if g can run on q, and keeps g open meanwhile.
func (g *Graph) on(q Queue, f func() error) error {
	if g == nil || g.device == nil {
		return errors.New("gotile: the graph was not captured: get one from Device.Capture")
	}
	if err := g.device.enter(); err != nil {
		return err
	}
	defer g.device.leave()
	g.mu.RLock()
	defer g.mu.RUnlock()
	if g.closed {
		return errors.New("gotile: the graph is closed")
	} else if q.Device() != g.device {
		return errors.New("gotile: the graph was captured on another device: launch it on a queue of that one")
	}
	return f()
}

// Close releases the graph. Launches of it that are queued still run.
func (g *Graph) Close() error {
	if g == nil || g.device.enter() != nil {
		return nil
	}
	defer g.device.leave()
	g.mu.Lock()
	defer g.mu.Unlock()
	g.closed, g.steps, g.buffers, g.written = true, nil, nil, nil
	for _, s := range g.device.openStreams() {
		s.mu.Lock()
		s.forget(g)
		s.mu.Unlock()
	}
	return nil
}
