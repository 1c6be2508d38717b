// Package partition specializes warps. It gives loads to producers, which run ahead of the consumer,
// and puts a channel on each edge between roles. A producer runs the slice of the kernel that
// decides whether and where its loads are made. Scalars that it computes from tiles go down a channel too.
package partition

import (
	"slices"

	"github.com/gotile/gotile/internal/compiler/facts"
	"github.com/gotile/gotile/internal/compiler/memory"
	"github.com/gotile/gotile/internal/compiler/opt"
	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/tile"
)

const (
	producerWarps = 4       // in all: a warpgroup, since registers change hands by warpgroups
	smallBytes    = 4 << 10 // of a tile that is always worth a channel
)

// partition is the work of Specialize.
type partition struct {
	plan.Kernel
	memory  memory.Map
	feeds   map[*ir.Op]bool      // the Ops from which a factor is computed
	factors map[*ir.Op]bool      // those that are one, but for views and conversions
	decodes map[*ir.Op]*ir.Value // the factor that a load and others are all there is to
	facts   *facts.Facts
	sent    []*ir.Op // the loads that producers make, the most needed first
	tma     map[*ir.Op]*ir.TMA
	users   map[*ir.Op][]*ir.Op // of each load, in its own region
}

// Specialize hands loads to producers.
func Specialize(k plan.Kernel) bool {
	p := &partition{Kernel: k, feeds: k.SourcesOfFactors(), factors: map[*ir.Op]bool{}, decodes: map[*ir.Op]*ir.Value{}, tma: map[*ir.Op]*ir.TMA{}}
	for _, op := range k.Code().Collect(ir.MMA) {
		for _, v := range op.Args[:2] {
			for _, load := range decodedFrom(v) {
				p.decodes[load] = v
			}
			for v = plan.RootOf(v); v.Def != nil && plan.IsConversion(v.Def); {
				v = plan.RootOf(v.Def.Args[0])
			}
			p.factors[v.Def] = true
		}
	}
	loads := p.loadsAhead()
	if len(loads) == 0 || k.Hints.Producer == tile.Off {
		return false
	} else if k.Warps()+producerWarps > k.Target.CTAWarps {
		k.Note(loads[0], "not loaded ahead: %d warps leave no room for a producer; use smaller tiles", k.Warps())
		return false
	}
	p.memory = memory.Of(k.Code())
	p.choose(loads)
	for _, r := range k.Code().Regions() {
		p.sinkLoads(r)
	}
	p.keepWhatFits()
	if len(p.sent) == 0 {
		return false
	}
	batches, roles := p.batches(p.sent), p.roles()
	for _, loads := range roles {
		s := p.sliceFor(loads)
		batches = append(batches, itemBatches(s)...)
		p.declare(batches)
		p.buildProducer(s, batches, producerWarps/len(roles))
	}
	for _, b := range batches {
		b.consume(k)
	}
	opt.DCE(k.Func) // what only the producers need
	return true
}

// loadsAhead returns the loads that are worth running ahead: those that feed a product, and then the others
// in loops of products. In a kernel with no product it takes a hint: unasked, many small CTAs hide latency better.
func (p *partition) loadsAhead() []*ir.Op {
	hinted := p.AsksForProducer() && len(p.Code().Collect(ir.MMA)) == 0
	loads := p.LoadsOfProducts()
	multiplies := map[*ir.Op]bool{}
	for _, op := range p.Code().Collect(ir.MMA) {
		multiplies[op.OutermostLoop()] = true
	}
	if !hinted && len(multiplies) == 0 {
		return nil
	}
	for _, op := range p.Code().Collect(ir.TileLoad, ir.Gather, ir.Load) {
		if loop := op.OutermostLoop(); loop != nil && !p.feeds[op] && (hinted || multiplies[loop]) {
			loads = append(loads, op)
		}
	}
	const mostTried = 4 * plan.MaxChannels // each try walks the whole kernel
	return loads[:min(len(loads), mostTried)]
}

// choose keeps the loads that a producer can make.
func (p *partition) choose(loads []*ir.Op) {
	all := newSlice(p.Code(), p.memory)
	for _, load := range loads {
		ptr, t := load.Args[min(1, len(load.Args)-1)], load.Result().Type
		earlier, _ := p.memory.Around(load)
		switch {
		case p.memory.Space(ptr) != memory.Global || t.Kind == ir.Bool || t.Kind == ir.Ptr || t.Tile && t.Rank() == 0:
		case load.Code == ir.Gather && !plan.GathersRows(load) && all.indices[load.Result()]: // the producer looks these up
		case load.Code == ir.Gather && !plan.GathersRows(load):
			p.Note(load, "not loaded ahead: it is not known to pick aligned runs of 16 bytes; gather whole rows of an aligned array")
		case earlier.Conflicts(p.memory.TouchedBy(load)):
			p.Note(load, "not loaded ahead: %s may change it first; write to an array that does not overlap it", plan.Line(p.memory.Rival(load)))
		case !all.add(load):
			p.Note(load, "not loaded ahead: its place, or whether it runs, depends on %s, which a producer cannot work out: %s", plan.Line(all.obstacle), all.why)
		default:
			p.sent = append(p.sent, load)
		}
	}
	// A scalar that the producers need themselves is in the cache by the time that the consumer wants it.
	p.sent = slices.DeleteFunc(p.sent, func(op *ir.Op) bool { return op.Code == ir.Load && all.values[op.Result()] })
	for i, load := range p.sent {
		if load.Code == ir.Load {
			p.sent[i] = p.asTile(load)
		}
	}
}

// asTile writes a scalar Load as a TileLoad of one element, which it returns.
func (p *partition) asTile(load *ir.Op) (tileLoad *ir.Op) {
	p.Before(load, func(b *ir.Builder) {
		k := load.Result().Kind()
		one := func(n int) []*ir.Value { return []*ir.Value{b.Int(ir.I64, n)} }
		tileLoad = b.Op(ir.TileLoad, nil, []*ir.Value{b.Const(k, 0)}, ir.TileOf(k, 1))
		tileLoad.SetAccess(ir.Access{Base: load.Args[0], Dims: one(1), Strides: one(k.Size()), Offsets: one(0)})
	})
	load.Code, load.Args = ir.Item, []*ir.Value{tileLoad.Result()}
	return tileLoad
}

// keepWhatFits drops the loads for which there is no room. A large one that no product reads must leave two stages to all.
func (p *partition) keepWhatFits() {
	p.users = usersOfLoads(p.Code(), p.sent)
	wanted, room, factorsFit := p.sent, p.SharedRoom(1)-plan.ReserveBytes, p.factorsNeedNoReserve()
	p.sent = nil
	for _, load := range wanted {
		stages, maps := 1, p.Recipe.TensorMaps
		if !p.feeds[load] && !isSmall(load) && len(p.feeds) > 0 {
			stages = 2
		}
		// A scalar cannot go by TMA, and the small tiles beside it had better share its stage.
		isScalar := func(op *ir.Op) bool { return op.Parent == load.Parent && op.Result().Type.Len() == 1 }
		if !p.isAside(load) || p.startsAligned(load) && !slices.ContainsFunc(wanted, isScalar) {
			p.tma[load] = p.PlanTMA(load, plan.SlabsOf(load))
		}
		if channels, bytes := measure(p.batches(append(slices.Clip(p.sent), load)), stages); (bytes <= room || factorsFit && p.factors[load]) && channels <= plan.MaxChannels-mostItems {
			p.sent = append(p.sent, load)
		} else {
			p.Recipe.TensorMaps = maps
			p.Note(load, "not loaded ahead: no room in shared memory; load fewer or smaller tiles")
		}
	}
}

// startsAligned reports whether a load is known to start on 16 bytes of its argument's rows. One that is planned for TMA and
// does not makes the producer wait for its own copy, which costs a small tile far more than cp.async does.
func (p *partition) startsAligned(load *ir.Op) bool {
	if load.Code == ir.Gather || load.Access().Window == nil || plan.UnitAxis(load) < 0 {
		return true
	} else if p.facts == nil {
		p.facts = facts.Of(p.Func)
	}
	a, axis := load.Access(), plan.UnitAxis(load)
	return min(p.facts.Multiple(a.Offsets[axis]), p.facts.Multiple(a.Window.Origin[a.Window.Axes[axis]]), 16)*int64(load.Result().Kind().Size()) >= 16
}

// decodedFrom returns the loads from which a factor is computed, as by dequantising, or nil if more than Maps and views take part.
func decodedFrom(factor *ir.Value) (loads []*ir.Op) {
	seen := map[*ir.Op]bool{}
	for todo := []*ir.Value{factor}; len(todo) > 0; todo = todo[1:] {
		switch op := todo[0].Def; {
		case seen[op] || todo[0].Is(ir.Iota) || todo[0].Is(ir.Splat):
		case todo[0].Is(ir.TileLoad):
			seen[op], loads = true, append(loads, op)
		case todo[0].Is(ir.Map) || plan.IsView(op):
			seen[op], todo = true, append(todo, op.Args...)
		default:
			return nil
		}
	}
	return loads
}

func isSmall(load *ir.Op) bool { return load.Result().Type.Bytes() <= smallBytes }

// roles deals the loads out to producers. Threads copy the small tiles that TMA cannot, and that
// takes so long that those get a role of their own, unless all roles must stay in step.
func (p *partition) roles() [][]*ir.Op {
	var byTMA, small []*ir.Op
	for _, load := range p.sent {
		if p.tma[load] != nil {
			byTMA = append(byTMA, load)
		} else if p.isAside(load) {
			small = append(small, load)
		}
	}
	if byTMA == nil || small == nil || len(byTMA)+len(small) < len(p.sent) || p.sliceFor(p.sent).has(ir.Item, ir.Poll) != nil {
		return [][]*ir.Op{p.sent}
	}
	return [][]*ir.Op{byTMA, small}
}

func (p *partition) sliceFor(loads []*ir.Op) *slice {
	s := newSlice(p.Code(), p.memory)
	for _, load := range loads {
		if !s.add(load) {
			panic("partition: a load that was chosen cannot be made")
		}
	}
	return s
}
