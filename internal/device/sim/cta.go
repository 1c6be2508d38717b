package sim

import (
	"fmt"

	"github.com/gotile/gotile/internal/device/sim/race"
)

// cluster is the CTAs that start together, and the extent of the exact search for
// races. A kernel without clusters has clusters of one.
type cluster struct {
	ctas    []*cta
	running int // CTAs
	events  int // counts what could let a blocked lane go on
	agents  []agent
	global  race.Shadow  // of global memory
	member  race.Cluster // in launch.between

	arrivals, passed race.Clock // at barrier.cluster
	atomics          race.Clock // released by any atomic or fence, and acquired by any
}

// agent says who a race.Agent is.
type agent struct {
	warp   *warp
	engine string // empty for the warp's own threads
}

func (c *cluster) newAgent(w *warp, engine string) race.Agent {
	c.agents = append(c.agents, agent{w, engine})
	return race.Agent(len(c.agents) - 1)
}

func (a agent) describe(lanes uint32) string {
	if a.engine != "" {
		return fmt.Sprintf("a %s of CTA %d", a.engine, a.warp.cta.id)
	}
	return fmt.Sprintf("thread %d of CTA %d", a.warp.thread(first(lanes)), a.warp.cta.id)
}

type cta struct {
	launch   *launch
	cluster  *cluster
	id, rank int
	warps    []*warp
	running  int // warps

	shared    region
	shadow    race.Shadow
	barriers  [16]barrier
	mbarriers []*mbarrier
	groups    []warpgroup
	tensor    tensorMemory

	spareRegisters int                 // that setmaxnreg has given up
	exited         race.Clock          // all that its exited warps did and knew
	visitors       map[race.Agent]mark // the last access to its shared memory by each warp of another CTA
}

// mark is an event, with the instruction at which it happened.
type mark struct {
	race.Event
	pc int32
}

func (l *launch) newCluster() *cluster {
	c := new(cluster)
	for rank := range l.clusterSize {
		t := &cta{launch: l, cluster: c, rank: rank, visitors: map[race.Agent]mark{}}
		t.shared = region{base: sharedStart, bytes: make([]byte, l.sharedBytes), space: sharedSpace, owner: t}
		t.shadow.Blank = true
		for index := range (l.threads + warpSize - 1) / warpSize {
			t.warps = append(t.warps, newWarp(t, index))
		}
		t.groups = make([]warpgroup, len(t.warps)/warpgroupSize)
		c.ctas = append(c.ctas, t)
	}
	return c
}

// start makes the cluster the CTAs from id on.
func (c *cluster) start(id int) {
	c.forget()
	c.running, c.agents, c.member = len(c.ctas), c.agents[:0], race.Cluster{ID: id}
	c.arrivals, c.passed, c.atomics = c.arrivals[:0], c.passed[:0], c.atomics[:0]
	for _, t := range c.ctas {
		t.id, t.running, t.spareRegisters = id+t.rank, len(t.warps), 0
		t.mbarriers, t.exited = t.mbarriers[:0], t.exited[:0]
		t.tensor = tensorMemory{}
		clear(t.groups)
		clear(t.visitors)
		for _, w := range t.warps {
			w.start()
			w.paths = append(w.paths, path{0, w.live})
		}
	}
}

// forget drops all that the cluster knows of accesses and barriers.
func (c *cluster) forget() {
	c.global.Clear()
	for _, t := range c.ctas {
		t.shadow.Clear()
		for i := range t.barriers {
			t.barriers[i].reset()
		}
	}
}

// exit ends threads, which nothing waits for from now on.
func (w *warp) exit(lanes uint32) {
	t := w.cta
	t.launch.noteProgress()
	w.checkBulkCopiesOver(lanes)
	w.blocked = 0
	if lanes == w.live {
		w.order.Release(lanes, &t.exited)
		t.running--
	}
	w.live &^= lanes
	w.order.Exit(lanes)
	t.cluster.checkBarrier()
	if w.live != 0 {
		return
	}
	for i := range t.barriers {
		t.barriers[i].check(t)
	}
	if t.running == 0 {
		t.cluster.running--
		w.checkTensorMemoryFreed(lanes)
		w.checkSharedIdle(lanes)
	}
}

// checkSharedIdle makes sure, as a CTA ends, that nothing can still reach its shared memory.
func (w *warp) checkSharedIdle(lanes uint32) {
	t := w.cta
	for _, m := range t.mbarriers {
		if m.lastCopy.Time != 0 && !t.exited.Has(m.lastCopy.Event) {
			w.fail(lanes, MissingWait, "the CTA ends without having waited for\n\t%s", t.launch.describe(m.lastCopy.pc))
		}
	}
	for a, by := range t.cluster.agents {
		if v, ok := t.visitors[race.Agent(a)]; ok && !t.exited.Has(v.Event) {
			w.fail(lanes, Race, "nothing orders the end of the CTA after an access to its shared memory by %s, at\n\t%s", by.describe(v.Lanes), t.launch.describe(v.pc))
		}
	}
}
