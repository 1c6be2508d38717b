package plan

import (
	"maps"

	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

// Pressure estimates the registers that a thread's tiles take. It remembers what it has worked out, for tiles that have their layouts.
type Pressure struct {
	varies map[*ir.Value]uint32
}

// NewPressure returns one that knows nothing yet.
func NewPressure() Pressure { return Pressure{map[*ir.Value]uint32{}} }

// computed marks a tile that follows from coordinates and scalars, so that each element is made where it is used.
const computed = 1 << 31

// variation returns the bits of a register's number on which a tile's value depends.
func (p Pressure) variation(v *ir.Value) uint32 {
	mask, known := p.varies[v]
	if known {
		return mask
	}
	switch op := v.Def; {
	case v.Is(ir.Splat):
		mask = computed
	case v.Is(ir.Iota):
		mask = computed | ^v.Type.Layout().Register.Then(v.Type.Shape().Coordinate(op.Attr.(int))).Kernel()
	case IsView(op):
		from := p.variation(op.Args[0])
		mask = from&computed | v.Type.Layout().Register.Then(ViewMap(op)).Preimage(op.Args[0].Type.Layout().Register.Apply(from))
	case v.Is(ir.Map):
		mask = computed
		for _, arg := range op.Args {
			from := p.variation(arg)
			mask = mask&from&computed | (mask|from)&^computed
		}
	default:
		mask = computed - 1
	}
	mask &= computed | uint32(v.Type.Layout().Register.Size()-1)
	p.varies[v] = mask
	return mask
}

// Distinct returns how many different elements of v a thread has. A row that is broadcast has few.
func (p Pressure) Distinct(v *ir.Value) int {
	return v.Type.Shape().Count(linear.Bits(p.variation(v) &^ computed).Then(v.Type.Layout().Register))
}

// Registers returns what a tile takes of its own.
func (p Pressure) Registers(v *ir.Value) int {
	if !v.Type.HasLayout() || Holder(v) != v || p.variation(v)&computed != 0 {
		return 0
	}
	registers := (p.Distinct(v)*v.Kind().Width() + 31) / 32
	if IsStreamed(v) || v.Is(ir.Fetch) && !ir.Attr[ir.FetchAttr](v.Def).Ahead && registers > streamed {
		return streamed
	}
	return registers
}

// streamed is the registers that a streamed tile takes.
const streamed = 4

// IsStreamed reports whether v is a row in shared memory that many threads need much of. Each part is best read where it is used.
func IsStreamed(v *ir.Value) bool {
	return v.Is(ir.Relayout) && IsShared(v.Def.Args[0]) && v.Type.PerThread()*v.Kind().Size() > 4*streamed && v.Type.Layout().Lane.Kernel() != 0
}

// Holder returns the value in whose registers v lies: a view has none of its own, and
// a loaded tile stays as it came until the use of its conversion.
func Holder(v *ir.Value) *ir.Value {
	for IsView(v.Def) || isPacked(v) && !isLoad(v) || v.Is(ir.Relayout) && v.Def.Args[0].Type.HasLayout() && !Moves(v.Def) {
		v = v.Def.Args[0]
	}
	return v
}

func isLoad(v *ir.Value) bool { return v.Is(ir.TileLoad) || v.Is(ir.Gather) }

func isPacked(v *ir.Value) bool {
	for v.Is(ir.Opaque) || v.Def != nil && IsConversion(v.Def) {
		v = v.Def.Args[0]
	}
	return isLoad(v)
}

// Peak returns the most registers that tiles take at once in some code, and the Op at which they do.
func (p Pressure) Peak(code *ir.Region) (registers int, at *ir.Op) {
	l := liveness{Pressure: p, after: map[*ir.Op]TileSet{}, repeats: map[*ir.Op]TileSet{}}
	l.region(code)
	return l.peak, l.at
}

// LiveBefore returns the tiles that are live before each Op of some code that is wanted. Before a jump, its own operands do not count.
func (p Pressure) LiveBefore(code *ir.Region, wanted func(*ir.Op) bool) map[*ir.Op]TileSet {
	l := liveness{Pressure: p, after: map[*ir.Op]TileSet{}, repeats: map[*ir.Op]TileSet{}, wanted: wanted, before: map[*ir.Op]TileSet{}}
	l.region(code)
	return l.before
}

// TileSet has the registers of each tile that is live.
type TileSet map[*ir.Value]int

// liveness walks code backwards.
type liveness struct {
	Pressure
	after, repeats map[*ir.Op]TileSet // what an Exit from an Op, and a Continue of it, keep alive
	peak           int
	at             *ir.Op
	wanted         func(*ir.Op) bool
	before         map[*ir.Op]TileSet
}

func (l *liveness) add(live TileSet, values ...*ir.Value) {
	for _, v := range values {
		if v = Holder(v); l.Registers(v) > 0 {
			live[v] = l.Registers(v)
		}
	}
}

func (l *liveness) note(live TileSet, op *ir.Op) {
	sum := 0
	for v, registers := range live {
		if !l.isTakenOver(v, live) {
			sum += registers
		}
	}
	if sum >= l.peak && op.Pos.IsValid() && !op.Code.Terminates() {
		l.peak, l.at = sum, op
	}
}

// isTakenOver reports whether v is only the token of a product whose registers a later one has.
func (l *liveness) isTakenOver(v *ir.Value, live TileSet) bool {
	for other := range live {
		if v.Type.Storage == ir.InFlight && other.Is(ir.MMA) && other.Def.Args[2] == v {
			return true
		}
	}
	return false
}

// region returns what is live at the start of r.
func (l *liveness) region(r *ir.Region) TileSet {
	live := TileSet{}
	if last := r.Last(); last.Code == ir.Continue {
		maps.Copy(live, l.repeats[last.Target])
	} else {
		maps.Copy(live, l.after[last.Target])
	}
	for i := len(r.Ops) - 1; i >= 0; i-- {
		op := r.Ops[i]
		if len(op.Results) > 0 && op.Result().Type.Tile && len(op.Controlled()) == 0 && !IsView(op) && op.Code != ir.Wait {
			l.note(live, op)
		}
		takenOver := op.Code == ir.Wait && live[op.Result()] == 0
		for _, v := range op.Results {
			delete(live, v)
		}
		if len(op.Controlled()) > 0 {
			live = l.control(op, live)
		}
		if l.wanted != nil && l.wanted(op) {
			l.before[op] = maps.Clone(live)
		}
		if !takenOver {
			l.add(live, op.Args...)
		}
		if op.Code == ir.Wait && op.Args[0].Is(ir.MMA) { // it reads its factor until here
			l.add(live, op.Args[0].Def.Args[0])
		}
	}
	for _, v := range r.Params {
		delete(live, v)
	}
	return live
}

func (l *liveness) control(op *ir.Op, after TileSet) TileSet {
	if l.after[op] = after; op.Code == ir.Loop {
		l.repeats[op] = maps.Clone(after)
		l.add(l.repeats[op], op.Inputs()[len(op.Args):]...)
	}
	live := TileSet{}
	for _, r := range op.Regions {
		maps.Copy(live, l.region(r))
	}
	return live
}
