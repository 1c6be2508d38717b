package strips

import (
	"slices"

	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
)

// cutter writes the strips.
type cutter struct {
	plan.Kernel
	*holds
	threads int
	tight   bool                      // on registers
	strips  map[*ir.Value][]*ir.Value // of the tiles that are held
	passes  map[*ir.Value]int         // of each of those: the readers that have been built
	made    map[stripOf][]*ir.Value   // for the reader in hand
	with    map[*ir.Value]*ir.Value
}

type stripOf struct {
	op *ir.Op
	i  int
}

func newCutter(k plan.Kernel, h *holds, threads int, tight bool) *cutter {
	return &cutter{Kernel: k, holds: h, threads: threads, tight: tight, strips: map[*ir.Value][]*ir.Value{}, passes: map[*ir.Value]int{}, with: map[*ir.Value]*ir.Value{}}
}

func (c *cutter) run() {
	c.region(c.Code())
	c.Replace(c.with)
}

func (c *cutter) region(r *ir.Region) {
	q := queue{pass: pass{cutter: c}}
	c.Rebuild(r, func(b *ir.Builder, op *ir.Op) {
		if !q.postpone(b, op) {
			q.add(b, op)
		}
	})
}

// place writes what stands for an Op, other than a reduction of strips.
func (c *cutter) place(b *ir.Builder, op *ir.Op) {
	switch b.Pos = op.Pos; {
	case c.makesStrips(op) && !c.held[op]:
	case op.Code.Terminates() || len(op.Controlled()) > 0:
		c.control(b, op)
	case c.held[op] || slices.ContainsFunc(op.Args, c.isCut):
		c.together(b, op)
	default:
		b.Keep(op)
	}
}

// control has an Op pass on strips in place of tiles.
func (c *cutter) control(b *ir.Builder, op *ir.Op) {
	var args []*ir.Value
	for _, v := range op.Args {
		if c.isCut(v) {
			c.eachStrip(b, &ir.Op{Args: []*ir.Value{v}}, v, func(i int) { args = append(args, c.strip(b, v, i)) })
		} else {
			args = append(args, v)
		}
	}
	expand := func(values *[]*ir.Value, add func(ir.Type) *ir.Value) {
		old := *values
		*values = nil
		for _, v := range old {
			if !c.isCut(v) {
				v.Index, *values = len(*values), append(*values, v)
				continue
			}
			for range c.count(v) {
				c.strips[v] = append(c.strips[v], add(c.stripType(v)))
			}
		}
	}
	op.Args = args
	b.Keep(op)
	expand(&op.Results, func(t ir.Type) *ir.Value { return c.AddResult(op, t) })
	for _, r := range op.Regions {
		expand(&r.Params, func(t ir.Type) *ir.Value { return c.AddParam(r, t) })
		c.region(r)
	}
}

// eachStrip calls do for the strips of a reader, which are as many as those of v.
func (c *cutter) eachStrip(b *ir.Builder, reader *ir.Op, v *ir.Value, do func(i int)) {
	var sources []*ir.Value
	c.sources(reader, func(v *ir.Value) { sources = append(sources, v) })
	c.made = map[stripOf][]*ir.Value{}
	for i, n := 0, c.count(v); i < n; i++ {
		// Loads go out together, and a strip ahead once the first strip has left room.
		for ahead := i; ahead <= i+min(1, i) && ahead < n; ahead++ {
			for _, source := range sources {
				if source.Is(ir.TileLoad) && !c.isHeld(source) {
					c.strip(b, source, ahead)
				}
			}
		}
		do(i)
	}
	for _, source := range sources {
		c.passes[source]++
	}
}

// strip returns the i-th strip of v.
func (c *cutter) strip(b *ir.Builder, v *ir.Value, i int) *ir.Value {
	if c.isHeld(v) && (c.passes[v] == 0 || v.Kind().Size() >= 4 || !v.Is(ir.TileLoad)) {
		return c.strips[v][i]
	}
	key := stripOf{v.Def, i}
	if c.made[key] == nil && c.isHeld(v) { // so that the assembler does not keep what an earlier reader has widened
		c.made[key] = b.Op(ir.Opaque, c.passes[v], []*ir.Value{c.strips[v][i]}, c.stripType(v)).Results
	} else if c.made[key] == nil {
		c.made[key] = c.build(b, v.Def, i)
	}
	return c.made[key][v.Index]
}

func (c *cutter) operands(b *ir.Builder, op *ir.Op, i int) (args []*ir.Value) {
	for _, v := range op.Args {
		if c.isCut(v) {
			v = c.strip(b, v, i)
		}
		args = append(args, v)
	}
	return args
}

// build copies op for its i-th strip.
func (c *cutter) build(b *ir.Builder, op *ir.Op, i int) []*ir.Value {
	if op.Code == ir.TileLoad || op.Code == ir.TileStore || op.Code == ir.TileAdd {
		return c.access(b, op, i).Results
	}
	if op.Code == ir.Map && op.Effect() != ir.Pure && c.overhangs(op.Args[0], i) {
		return mapWithin(b, op, c.operands(b, op, i), c.within(b, op.Args[0]))
	}
	made := copyOf(b, op, op.Code, op.Attr, c.operands(b, op, i), c.stripType)
	if op.Code == ir.Iota && op.Attr == cutAxis(op.Result().Type) {
		first := b.Int(ir.I64, i*made[0].Type.Dim(op.Attr.(int)))
		made = []*ir.Value{plan.MapTiles(b, ir.I64, func(e ...*ir.Value) *ir.Value { return b.Add(e[0], first) }, made[0])}
	}
	return made
}

// copyOf builds an Op that has a copy of op's function, if there is one, and results of the types given for op's.
func copyOf(b *ir.Builder, op *ir.Op, code ir.Code, attr any, args []*ir.Value, typeOf func(*ir.Value) ir.Type) []*ir.Value {
	made := b.Op(code, attr, args)
	for _, v := range op.Results {
		b.AddResult(made, typeOf(v))
	}
	for _, r := range op.Regions {
		b.In(made.AddRegion(), func() {
			for _, param := range r.Params {
				b.AddParam(b.Region, param.Type)
			}
			m := ir.NewMapping()
			m.SetAll(r.Params, b.Region.Params)
			m.Targets[op] = made
			b.CloneAll(r.Ops, m)
		})
	}
	made.Pos = op.Pos
	return slices.Clone(made.Results)
}

func (c *cutter) access(b *ir.Builder, op *ir.Op, i int) *ir.Op {
	tile := op.Args[0]
	if op.Code == ir.TileLoad {
		tile = op.Result()
	}
	a, t, axis := op.Access(), c.stripType(tile), cutAxis(tile.Type)
	if c.overhangs(tile, i) {
		a.Dims[axis] = a.End(b, axis, extent(tile))
	}
	a.Offsets[axis] = a.Past(b, axis, i*t.Dim(axis))
	made := b.Op(op.Code, nil, c.operands(b, op, i)[:1])
	if made.Pos = op.Pos; op.Code == ir.TileLoad {
		b.AddResult(made, t)
	}
	made.SetAccess(a)
	ir.Edit(made, func(a *ir.AccessAttr) {
		a.Lone, a.Continues, a.Held = ir.Attr[ir.AccessAttr](op).Lone, op.Code != ir.TileLoad && i > 0, c.held[op]
	})
	return made
}
