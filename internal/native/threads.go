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
	ID, Count int
	carrier   *carrier
}

// A carrier is a coroutine that runs thread after thread. Another is needed only when
// its thread waits, so a body that never does takes one.
type carrier struct {
	team *team
	// seat is where it waits. A seat always holds one goroutine, at first a new one. Whoever takes it
	// lets that one run, and so does the end of the goroutine that it began with.
	seat  *seat
	ended bool

	// These describe its thread.
	id    int
	state state
	call  uint64 // a hash of its chain of calls
	offer any
}

type state uint8

const (
	returned state = iota
	atSync
	atWarpFunction
	misplaced // the others wait at a different call
)

// A team runs the threads of a worker's blocks, and keeps its carriers from one to the next.
type team struct {
	block    carrier // stands for the code around the threads
	carriers []*carrier
	closed   bool

	body           func(Thread)
	count, started int
	busy           []*carrier         // in order of id
	ready          []*carrier         // what is left to run of those that have met
	inWarps, warp  int                // how many wait at a warp function, and where in busy the last warp to meet starts
	lanes          [WarpSize]*carrier // of that warp
	offers         [WarpSize]any
	failure        any // a thread's panic
}

// InTurn is for a kernel whose threads never meet, so that the caller can run n of them in a plain loop.
// It returns where that is to keep the number of the thread, and -1 after the last; or nil, if Threads must do the job.
func InTurn(n int) *int {
	Poll()
	if w := current(); w != nil && w.launch.Apart && n >= 0 {
		return &w.thread
	}
	return nil
}

// Threads runs body for each of n threads, one at a time, switching where they meet.
func Threads(n int, body func(Thread)) {
	if n < 0 {
		diag.Fail(diag.ThreadCount, n)
	}
	w := current()
	if w == nil {
		w = new(worker)
		defer w.team.close()
	}
	t := &w.team
	t.body, t.count, t.started, t.busy, t.warp = body, n, 0, t.busy[:0], 0
	if t.block.switchTo(t.next()); t.failure != nil {
		panic(t.failure)
	}
}

// switcher returns the function that lets other run in c's place.
func (c *carrier) switcher(other *carrier) func() bool {
	if other == c {
		return func() bool { return true }
	}
	c.seat = other.seat
	return c.seat.taker()
}

func (c *carrier) switchTo(other *carrier) { c.switcher(other)() }

// next returns who runs now that the last has returned or waits.
func (t *team) next() *carrier {
	if len(t.ready) == 0 {
		t.refill()
	}
	c := t.ready[0]
	t.ready = t.ready[1:]
	return c
}

// refill starts more threads, or else lets a warp meet that waits at a warp function, or else all the threads.
func (t *team) refill() {
	if t.started < t.count {
		if len(t.busy) == len(t.carriers) {
			t.carriers = append(t.carriers, t.newCarrier())
		}
		t.busy = append(t.busy, t.carriers[len(t.busy)])
		t.ready = t.busy[len(t.busy)-1:]
		return
	}
	if t.inWarps > 0 {
		t.meetInWarp()
	} else if t.busy, t.warp = slices.DeleteFunc(t.busy, hasReturned), 0; len(t.busy) > 0 {
		t.meet(t.busy)
	} else {
		t.busy = append(t.busy, &t.block)
		t.ready = t.busy
	}
}

func hasReturned(c *carrier) bool { return c.state == returned }

// meetInWarp keeps to one warp for as long as that can go on.
func (t *team) meetInWarp() {
	for end := t.warp; ; t.warp = end {
		for end < len(t.busy) && t.busy[end].id/WarpSize == t.busy[t.warp].id/WarpSize {
			end++
		}
		if warp := t.busy[t.warp:end]; slices.ContainsFunc(warp, func(c *carrier) bool { return c.state == atWarpFunction }) {
			t.offers = [WarpSize]any{}
			lanes := t.lanes[:0]
			for _, c := range warp {
				if !hasReturned(c) {
					lanes, t.offers[c.id%WarpSize] = append(lanes, c), c.offer
				}
			}
			t.inWarps -= len(lanes)
			t.meet(lanes)
			return
		}
	}
}

func (t *team) meet(group []*carrier) {
	t.ready = group
	for i, c := range group {
		if c.call != group[0].call {
			c.state, t.ready = misplaced, group[i:] // it faults, at its own line
			return
		}
	}
}

func (t *team) newCarrier() *carrier {
	c := &carrier{team: t}
	c.seat = newSeat(func() {
		debug.SetPanicOnFault(true)
		for !t.closed {
			if c.runThreads(); t.failure == nil {
				c.switchTo(t.next())
			} else if !t.closed {
				c.switchTo(&t.block)
			}
		}
		c.ended = true
	})
	return c
}

func (c *carrier) runThreads() {
	t := c.team
	defer func() {
		if t.failure = recover(); t.failure != nil {
			if fault := faultOf(t.failure, c.id); fault != nil {
				t.failure = fault
			}
		}
	}()
	for t.started < t.count {
		id := t.started
		c.id, t.started = id, id+1
		Poll()
		t.body(Thread{id, t.count, c})
	}
	c.state = returned
}

// close ends the carriers. Each that ends lets another run, until one has the seat that the block took.
func (t *team) close() {
	t.closed = true
	for _, c := range t.carriers {
		if !c.ended {
			t.block.switchTo(c)
		}
	}
}

// Arrive returns a function that waits for all threads that have not returned. Resume must follow that.
// It is for the caller to call, since a processor mispredicts each return from the calls that a switch is made in.
func (t Thread) Arrive() func() bool { return t.carrier.arrive(atSync) }

// Resume ends a wait.
func (t Thread) Resume() {
	if c := t.carrier; c.team.closed {
		panic(abandoned{})
	} else if c.state == misplaced {
		diag.Fail(diag.Rendezvous)
	}
}

// Exchange waits for the threads of t's warp that have not returned, and gives
// what each lane offered: nil where the lane is not there.
func (t Thread) Exchange(offer any) *[WarpSize]any {
	c := t.carrier
	c.offer = offer
	c.team.inWarps++
	c.arrive(atWarpFunction)()
	t.Resume()
	return &c.team.offers
}

func (c *carrier) arrive(s state) func() bool {
	Poll()
	c.state, c.call = s, callChain()
	return c.switcher(c.team.next())
}
