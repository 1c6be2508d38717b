package conformance

import (
	"errors"
	"fmt"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
)

func TestFaults(t *testing.T) { faultSuite().test(t) }

func faultSuite() (s suite) {
	for _, c := range []struct {
		kind    string
		bad     int
		message string
	}{
		{"at", 10, "index 10 is out of range for axis 0 of extent 10"},
		{"at", 1 << 32, "index 4294967296 is out of range"},
		{"index", -1, "index -1 is out of range"},
		{"slice", 11, "slice [1:11] is out of range"},
		{"chunk", -1, "chunk -1 of size 2"},
		{"step", 0, "step is zero"},
		{"reshape", 3, "reshape of 10 elements"},
		{"broadcast", 3, "cannot broadcast extent 10 to 30"},
		{"array", 4, "index out of range [4] with length 4"},
		{"list", 3, "index out of range [3] with length 3"},
		{"reslice", 4, "slice bound 4 is out of range"},
		{"divide", 0, "integer divide by zero"},
		{"unused", 0, "integer divide by zero"},
		{"shift", -1, "negative shift amount"},
		{"panic", 7, `panic: 100% "wrong"`},
	} {
		for place, thread := range map[string]int{"block": -1, "tile": -1, "threads": 70, "barrier": 70} {
			if place == "block" || place == "threads" || c.kind == "at" || c.kind == "divide" {
				s.add(fmt.Sprintf("%s_%d/%s", c.kind, c.bad, place), func(r *rig) {
					k := faulty{c.kind, place, c.bad, counting[int](r, 0, 10), scratch[int](r, 6, 128), []int{4, 5, 6}}
					r.fault(k, c.message, [3]int{2, 1}, thread)
					k.Bad, k.Out = 1, zeros[int](r, 6, 128)
					r.run(k)
				})
			}
		}
	}
	for _, c := range []struct {
		kind, message string
		thread        int
	}{
		{"store", "index 10 is out of range", 10},
		{"extract", "run 4 of size 8 is out of range", -1},
		{"count", "thread count -4 is negative", -1},
		{"lane", "lane 4 is not there", 33},
		{"waiting", "panic: no signal", -1},
		{"endless", "index 10 is out of range", -1},
	} {
		s.add(c.kind, func(r *rig) {
			whole := filled(r, 1, 30)
			r.fault(misuse{c.kind, 4, whole.Slice(0, 10, 20), scratch[int32](r, 2)}, c.message, [3]int{}, c.thread)
			wantAll(r, whole, 1)
		})
	}
	for _, way := range []string{"within_warp", "between_warps", "warp_functions", "call_chains"} {
		s.add("rendezvous/"+way, func(r *rig) {
			// Any of the threads may report it, at either call.
			var f *gotile.Fault
			if err := r.dev.Run(apart{Way: way, Split: 32}); !errors.As(err, &f) || f.Message != "threads meet at different calls" {
				r.Fatalf("got %v, want a fault for meeting at different calls", err)
			}
			r.run(apart{Way: way})
		})
	}
	for _, at := range []string{"before", "load", "body", "after"} {
		s.add("product/"+at, func(r *rig) {
			k := faultyProduct{At: at, X: random[bf16](r, 6, 64, 64), Out: scratch[float32](r, 20, 64, 64)}
			for _, k.Block = range []int{0, 13} {
				r.fault(k, "is out of range", [3]int{k.Block}, -1)
			}
			k.Block, k.Out = -1, zeros[float32](r, 20, 64, 64)
			r.run(k)
		})
	}
	s.add("thousand", func(r *rig) {
		k := lookup{X: counting[int](r, 5, 3), Out: scratch[int](r, 1)}
		for k.I = 3; k.I < 1003; k.I++ {
			r.fault(k, fmt.Sprintf("index %d is", k.I), [3]int{}, -1)
		}
		k.I = 2
		r.run(k)
		want(r, k.Out, 7)
	})
	return s
}

// faulty gives its risky code the argument 1, but for one thread or element of one block.
type faulty struct {
	Kind, Place string `tile:"const"`
	Bad         int
	X, Out      tile.Array[int]
	List        []int
}

func (faulty) Grid() tile.Grid { return tile.Blocks(3, 2) }

func (k faulty) Run(b tile.Block) {
	block := b.ID(0) + 3*b.ID(1)
	out := k.Out.Index(0, block)
	try := func(i int) int {
		if block == 5 && i == 70 {
			return k.risky(k.Bad)
		}
		return k.risky(1)
	}
	switch k.Place {
	case "block":
		out.Set(try(70), 0)
	case "tile":
		put1(out, tile.Map(tile.Iota(0, 128), try).Sum(0))
	case "threads":
		b.Threads(128, func(t tile.Thread) { out.Set(try(t.ID()), t.ID()) })
	case "barrier":
		b.Threads(128, func(t tile.Thread) {
			v := try(t.ID())
			t.Sync()
			out.Set(v, t.ID())
		})
	}
}

func (k faulty) risky(v int) int {
	switch k.Kind {
	case "at":
		return k.X.At(v) // faults
	case "index":
		return k.X.Index(0, v).At() // faults
	case "slice":
		return k.X.Slice(0, 1, v).Len() // faults
	case "chunk":
		return k.X.Chunk(0, v, 2).Len() // faults
	case "step":
		return k.X.Step(0, v).Len() // faults
	case "reshape":
		return k.X.Reshape(v, 10).Len() // faults
	case "broadcast":
		return k.X.Broadcast(10 * v).Len() // faults
	case "array":
		return row{1, 2, 3, 4}[v] // faults
	case "list":
		return k.List[v] // faults
	case "reslice":
		return len(k.List[v:]) // faults
	case "divide":
		return 100 / v // faults
	case "unused":
		_ = 100 % v // faults
	case "shift":
		return 1 << v // faults
	case "panic":
		if v != 1 {
			panic(`100% "wrong"`) // faults
		}
	}
	return 0
}

type misuse struct {
	Kind  string `tile:"const"`
	Four  int
	X     tile.Array[int]
	Flags tile.Array[int32]
}

func (misuse) Grid() tile.Grid { return tile.Blocks(1) }

func (k misuse) Run(b tile.Block) {
	switch k.Kind {
	case "store":
		b.Threads(11, func(t tile.Thread) {
			k.X.Set(1+t.ID()/10, t.ID()) // faults
		})
	case "extract":
		k.Flags.Set(int32(tile.Iota(0, 32).Extract(0, k.Four, 8).Sum(0).Item()), 0) // faults
	case "count":
		b.Threads(-k.Four, func(tile.Thread) {}) // faults
	case "lane":
		b.Threads(36, func(t tile.Thread) {
			tile.Shuffle(t, 1, t.ID()/33*(1-t.ID()/34)*k.Four) // faults
		})
	case "waiting":
		if k.Four == 4 {
			panic("no signal") // faults
		}
		for tile.AtomicLoad(k.Flags.Ptr(0)) == 0 {
		}
	case "endless":
		for i := 0; k.X.At(i) != 2; i++ { // faults
		}
	}
}

// apart sends the threads below Split, or half as many, to a meeting of their own.
type apart struct {
	one
	Way   string `tile:"const"`
	Split int
}

func (k apart) Run(b tile.Block) {
	b.Threads(64, func(t tile.Thread) {
		meet := func() { t.Sync() }
		early := t.ID() < k.Split
		if k.Way != "between_warps" {
			early = t.ID() < k.Split/2
		}
		switch {
		case k.Way == "warp_functions" && early:
			t.Ballot(true)
		case k.Way == "warp_functions":
			t.SyncWarp()
		case k.Way == "call_chains" && early:
			meet()
		case early:
			t.Sync()
		default:
			meet()
		}
	})
}

// faultyProduct faults in one block, while loads and products are in flight.
type faultyProduct struct {
	At    string `tile:"const"`
	Block int
	X     tile.Array[bf16]
	Out   tile.Array[float32]
}

func (k faultyProduct) Grid() tile.Grid { return tile.Blocks(k.Out.Dim(0)) }

func (k faultyProduct) Run(b tile.Block) {
	spoil := func(at string, i int) int {
		if k.At == at && b.ID(0) == k.Block && i == 3 {
			return 99
		}
		return i
	}
	x := k.X.Slice(0, 0, spoil("before", 3)+3) // faults
	acc := tile.Zeros[float32](64, 64)
	for s := range x.Dim(0) {
		acc = tile.MMA(square(x, spoil("load", s), 64), square(x, 5-s, 64), acc)
		if k.At == "body" {
			acc = acc.Scale(x.At(0, 0, spoil("body", s)).Float32()) // faults
		}
	}
	put2(k.Out.Index(0, b.ID(0)+spoil("after", 3)-3), acc) // faults
}

type lookup struct {
	one
	I      int
	X, Out tile.Array[int]
}

func (k lookup) Run(tile.Block) {
	k.Out.Set(k.X.At(k.I), 0) // faults
}
