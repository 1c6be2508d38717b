package native

import (
	"runtime/debug"
	"slices"

	"github.com/gotile/gotile/internal/diag"
)

// WarpSize is the number of threads in a warp.
const WarpSize = 32

// Thread is what is inside a tile.Thread.
type Thread struct {
	id, count int
	carrier   *carrier
}

func (t Thread) ID() int    { return t.id }
func (t Thread) Count() int { return t.count }

// team is the threads of one call of Threads.
type team struct {
	body        func(Thread)
	count, next int           // next is the first that has not started
	offers      [WarpSize]any // of the warp that has just met
}

// carrier is a coroutine that runs thread after thread. Another is needed only when
// its thread waits, so a body that never does takes one. A worker keeps them for its later blocks.
type carrier struct {
	resume func() (struct{}, bool)
	stop   func()
	park   func(struct{}) bool
	team   *team // nil once there are no more threads for it

	// These describe the waiting thread.
	id        int
	call      uint64 // a hash of its chain of calls
	wholeTeam bool   // it waits for all threads, not just its warp
	offer     any
	misplaced bool // the others wait at a different call
}

// Threads runs body for each of n threads, one at a time, switching where they meet.
func Threads(n int, body func(Thread)) {
	if n < 0 {
		diag.Fail(diag.ThreadCount, n)
	}
	Poll()
	w := current()
	if w == nil {
		w = new(worker)
		defer w.stopCarriers()
	}
	w.team = team{body: body, count: n}
	waiting := w.waiting[:0] // in order of id
	for w.team.next < n {
		if len(waiting) == len(w.carriers) {
			w.carriers = append(w.carriers, newCarrier())
		}
		c := w.carriers[len(waiting)]
		c.team = &w.team
		if c.resume(); c.team != nil {
			waiting = append(waiting, c)
		}
	}
	for w.waiting = waiting; len(waiting) > 0; {
		waiting = release(waiting)
	}
}

func (w *worker) stopCarriers() {
	for _, c := range w.carriers {
		c.stop()
	}
}

func newCarrier() *carrier {
	c := new(carrier)
	c.resume, c.stop = coroutine(func(park func(struct{}) bool) {
		defer func() {
			recovered := recover()
			if fault := faultOf(recovered, c.id); fault != nil {
				panic(fault)
			} else if recovered != nil && c.park != nil {
				panic(recovered) // the whole block is abandoned
			}
		}()
		debug.SetPanicOnFault(true)
		for c.park = park; ; {
			if c.runThreads(); !park(struct{}{}) {
				return
			}
		}
	})
	return c
}

func (c *carrier) runThreads() {
	for t := c.team; t.next < t.count; {
		c.id = t.next
		t.next++
		Poll()
		t.body(Thread{c.id, t.count, c})
	}
	c.team = nil
}

// release resumes the warps that wait at a warp function or, if there is none,
// all the threads. It returns those that then wait, in the same slice.
func release(waiting []*carrier) (still []*carrier) {
	inWarp := func(c *carrier) bool { return !c.wholeTeam }
	if !slices.ContainsFunc(waiting, inWarp) {
		return meet(waiting)
	}
	for still = waiting[:0]; len(waiting) > 0; {
		size := 1
		for size < len(waiting) && waiting[size].id/WarpSize == waiting[0].id/WarpSize {
			size++
		}
		warp := waiting[:size]
		if slices.ContainsFunc(warp, inWarp) {
			offers := &warp[0].team.offers
			clear(offers[:])
			for _, c := range warp {
				offers[c.id%WarpSize] = c.offer
			}
			warp = meet(warp)
		}
		still, waiting = append(still, warp...), waiting[size:]
	}
	return still
}

func meet(group []*carrier) (still []*carrier) {
	for _, c := range group {
		if c.call != group[0].call {
			c.misplaced = true
			c.resume() // it faults, at its own line
		}
	}
	still = group[:0]
	for _, c := range group {
		if c.resume(); c.team != nil {
			still = append(still, c)
		}
	}
	return still
}

// Sync waits for all threads that have not returned.
func (t Thread) Sync() { t.carrier.wait(true, nil) }

// Exchange waits for the threads of t's warp that have not returned, and gives
// what each lane offered: nil where the lane is not there.
func (t Thread) Exchange(offer any) *[WarpSize]any {
	t.carrier.wait(false, offer)
	return &t.carrier.team.offers
}

func (c *carrier) wait(wholeTeam bool, offer any) {
	Poll()
	c.call, c.wholeTeam, c.offer = callChain(), wholeTeam, offer
	if !c.park(struct{}{}) {
		c.park = nil // stopped: the block is already unwinding
		panic(abandoned{})
	}
	if c.misplaced {
		diag.Fail(diag.Rendezvous)
	}
}
