package strips

import (
	"slices"

	"github.com/gotile/gotile/internal/compiler/memory"
	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
)

// mostRecomputed is the operations on each element that are cheaper to repeat than to hold.
const mostRecomputed = 32

// holds says which tiles are made where they stand. The others are made anew for each reader.
type holds struct {
	*webs
	ops     []*ir.Op
	memory  memory.Map
	held    map[*ir.Op]bool
	readers map[*ir.Op][]*ir.Op // of each Op that makes cut tiles: the Ops that stay in place and need it
	reloads bool
	rereads bool // the loads that a loop repeats, which the cache has
}

func decideHolds(code *ir.Region, w *webs) *holds {
	h := &holds{webs: w, ops: slices.Collect(code.Code()), memory: memory.Of(code)}
	h.decide()
	return h
}

// reload stops holding what can be loaded again, and reports whether there was any.
func (h *holds) reload() bool {
	before := len(h.held)
	h.reloads = true
	h.decide()
	return len(h.held) < before
}

// reread stops holding the loads that are the same in each trip of their loop.
func (h *holds) reread() {
	h.rereads = true
	h.decide()
}

func isRepeatedByLoop(load *ir.Op) bool {
	return load.Owner() != nil && load.Owner().Code == ir.Loop && !slices.ContainsFunc(load.Args, func(v *ir.Value) bool { return v.Home() == load.Parent })
}

// makesStrips reports whether op computes tiles that are cut.
func (h *holds) makesStrips(op *ir.Op) bool {
	return op != nil && len(op.Controlled()) == 0 && slices.ContainsFunc(op.Results, h.isCut)
}

func (h *holds) decide() {
	h.held, h.readers = map[*ir.Op]bool{}, map[*ir.Op][]*ir.Op{}
	work := h.work()
	for _, op := range slices.Backward(h.ops) {
		readers := []*ir.Op{op}
		if h.makesStrips(op) {
			if h.mustHold(op, work[op]) {
				h.held[op] = true
			} else {
				readers = h.readers[op]
			}
		}
		for _, v := range op.Args {
			for _, reader := range readers {
				if h.isCut(v) && h.makesStrips(v.Def) && !slices.Contains(h.readers[v.Def], reader) {
					h.readers[v.Def] = append(h.readers[v.Def], reader)
				}
			}
		}
	}
}

// work counts, for each Op, the operations on an element that it and its sources take.
func (h *holds) work() map[*ir.Op]int {
	work := map[*ir.Op]int{}
	for _, op := range h.ops {
		if !h.makesStrips(op) {
			continue
		}
		if len(op.Regions) > 0 {
			work[op] = op.Regions[0].Size()
		}
		sources := 0
		for _, v := range op.Args {
			sources = max(sources, work[v.Def])
		}
		work[op] += sources
	}
	return work
}

func (h *holds) mustHold(op *ir.Op, work int) bool {
	const mostReaders = 16
	readers := h.readers[op]
	repeated := len(readers) > 1 || len(readers) == 1 && loopAround(readers[0], op.Parent) != nil
	switch {
	case op.Code == ir.TileLoad:
		return repeated && !h.reloads && !(h.rereads && isRepeatedByLoop(op)) || !h.memory.Constant(op.Args[1])
	case op.Code == ir.Map && slices.ContainsFunc(readers, func(r *ir.Op) bool { return r.Code == ir.Continue && r.Uses(op.Results...) }):
		return true // as it will be in any case; where it stands, it may share a pass
	case len(op.Regions) == 0 && len(readers) <= mostReaders:
		return false
	}
	// The assembler would move out of a loop what is computed there from the same tiles each time.
	inLoop := slices.ContainsFunc(readers, func(reader *ir.Op) bool { return loopAround(reader, op.Parent) != nil })
	return op.Effect() != ir.Pure || len(readers) > mostReaders || !h.reloads && (inLoop || repeated && work > mostRecomputed)
}

// loopAround returns the outermost loop that holds op and lies in a region, or nil.
func loopAround(op *ir.Op, r *ir.Region) (loop *ir.Op) {
	for op.Parent != r {
		if op = op.Owner(); op.Code == ir.Loop {
			loop = op
		}
	}
	return loop
}

// streams reports whether some reader loads strips as it goes.
func (h *holds) streams() bool {
	return slices.ContainsFunc(h.ops, func(op *ir.Op) bool { return op.Code == ir.TileLoad && h.makesStrips(op) && !h.held[op] })
}

// isHeld reports whether the strips of a cut tile stay in registers from where it is made. All do that control passes on.
func (h *holds) isHeld(v *ir.Value) bool { return !h.makesStrips(v.Def) || h.held[v.Def] }

// sources calls visit with each cut tile that an Op in place needs, back to those that are held.
func (h *holds) sources(op *ir.Op, visit func(*ir.Value)) {
	seen := map[*ir.Value]bool{}
	var walk func(op *ir.Op)
	walk = func(op *ir.Op) {
		for _, v := range op.Args {
			if h.isCut(v) && !seen[v] {
				if seen[v] = true; !h.isHeld(v) {
					walk(v.Def)
				}
				visit(v)
			}
		}
	}
	walk(op)
}

// load is what is held at some place.
type load struct {
	elements, bytes int
	at              *ir.Op
}

// peak returns the most that is held for use more than once, taking each tile as live from its making to its last use.
func (h *holds) peak() (most load) {
	start, end := map[*ir.Op]int{}, map[*ir.Op]int{}
	for i, op := range slices.Backward(h.ops) {
		if start[op], end[op] = i, i; len(op.Controlled()) > 0 {
			end[op] = end[op.Regions[len(op.Regions)-1].Last()]
		}
	}
	lastUse := map[*ir.Value]int{}
	for i, op := range h.ops {
		if h.makesStrips(op) && !h.held[op] {
			continue
		}
		h.sources(op, func(v *ir.Value) {
			if h.isHeld(v) {
				lastUse[v] = max(lastUse[v], i, end[loopAround(op, v.Home())])
			}
		})
	}
	changes := make([]load, len(h.ops)+1)
	for v, last := range lastUse {
		first := end[v.Def]
		if v.Def == nil {
			first = start[v.Region.Owner]
		}
		for at, sign := range map[int]int{first: 1, max(last, first+1): -1} {
			changes[at].elements += sign * length(v.Type)
			changes[at].bytes += sign * roomFor(v)
		}
	}
	now := load{}
	for i, op := range h.ops {
		now = load{now.elements + changes[i].elements, now.bytes + changes[i].bytes, op}
		if now.bytes > most.bytes || most.at == nil && h.makesStrips(op) {
			most = now
		}
	}
	return most
}

// roomFor returns the bytes of registers that a tile takes. Elements that lie apart in memory do not share any.
func roomFor(v *ir.Value) int {
	if v.Is(ir.TileLoad) && plan.UnitAxis(v.Def) < 0 {
		return v.Type.Len() * max(v.Kind().Size(), registerBytes)
	}
	return v.Type.Bytes()
}

// narrowest returns the least room for an element that is loaded for several readers, or else a register.
func (h *holds) narrowest() int {
	var sizes []int
	for op, readers := range h.readers {
		if op.Code == ir.TileLoad && (len(readers) > 1 || h.held[op]) {
			sizes = append(sizes, roomFor(op.Result())/op.Result().Type.Len())
		}
	}
	if sizes == nil {
		return registerBytes
	}
	return slices.Min(sizes)
}

// reducesAwkwardRow reports whether a row that is reduced and needed again is skewed, or is no power of two long.
// Whole, such a row takes so many registers that strips pay though it is not long.
func (h *holds) reducesAwkwardRow() bool {
	return slices.ContainsFunc(h.ops, func(op *ir.Op) bool {
		reduces := func(reader *ir.Op) bool { return reader.Code == ir.Reduce }
		return op.Code == ir.TileLoad && h.held[op] && len(h.readers[op]) > 1 && slices.ContainsFunc(h.readers[op], reduces) &&
			(plan.IsSkewed(op) || op.Result().Type.Shape().OddBits() != 0)
	})
}
