package partition

import (
	"slices"

	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
)

// A batch is what fills one stage of a channel: loads in a row, or one Item.
type batch struct {
	ops     []*ir.Op
	channel *channel
}

type channel struct {
	ir.ChannelAttr
	sites  []*ir.Op  // the first Op of each batch that it carries
	handle *ir.Value // once it is declared
}

// batches groups loads, and gives each group a channel.
func (p *partition) batches(loads []*ir.Op) (batches []*batch) {
	var previous *ir.Op
	for op := range p.Code().Code() {
		if !slices.Contains(loads, op) {
			previous = nil
			continue
		}
		if previous == nil || !p.shareStage(previous, op) {
			batches = append(batches, &batch{channel: &channel{ChannelAttr: ir.ChannelAttr{Stages: 1, TMA: p.tma[op] != nil}, sites: []*ir.Op{op}}})
		}
		b := batches[len(batches)-1]
		b.ops, b.channel.Tiles, previous = append(b.ops, op), append(b.channel.Tiles, op.Result().Type.InShared(plan.InnerAxis(op))), op
	}
	for i, b := range batches {
		fits := func(earlier *batch) bool {
			return p.comeAlike(earlier.ops[0], b.ops[0]) && earlier.channel.canCarry(b)
		}
		if j := slices.IndexFunc(batches[:i], fits); j >= 0 {
			b.channel = batches[j].channel
			b.channel.sites = append(b.channel.sites, b.ops[0])
		}
		b.channel.Overwritten = b.channel.Overwritten || slices.ContainsFunc(b.ops, p.memory.Ordered)
	}
	return batches
}

// shareStage reports whether two loads in a row share barriers: they come the same way, and have the same users, make one factor or are both small.
func (p *partition) shareStage(x, y *ir.Op) bool {
	return p.tma[x] != nil && p.tma[y] != nil && p.makeOneFactor(x, y) ||
		p.comeAlike(x, y) && (p.isAside(x) || slices.Equal(p.users[x], p.users[y]))
}

// comeAlike reports whether two loads may use one channel. One warp starts TMA's copies of a tile, but all start those of pages.
func (p *partition) comeAlike(x, y *ir.Op) bool {
	return (p.tma[x] == nil) == (p.tma[y] == nil) && (p.tma[x] == nil || x.Code == y.Code) && p.isAside(x) == p.isAside(y)
}

// canCarry reports whether a batch can share a channel: it has such tiles, and lies in another
// loop or branch, so that each stage is back before the other needs one.
func (c *channel) canCarry(b *batch) bool {
	op := b.ops[0]
	return slices.Equal(c.Tiles, b.channel.Tiles) && !slices.ContainsFunc(c.sites, func(site *ir.Op) bool {
		return op.LiesIn(site.Parent) || site.LiesIn(op.Parent)
	})
}

// measure counts the channels of some batches, and their bytes if those in loops have so many stages.
func measure(batches []*batch, stages int) (channels, bytes int) {
	for _, b := range batches {
		if c := b.channel; c.sites[0] == b.ops[0] {
			channels, bytes = channels+1, bytes+c.StageBytes()
			if slices.ContainsFunc(c.sites, func(op *ir.Op) bool { return op.OutermostLoop() != nil }) {
				bytes += (stages - 1) * c.StageBytes()
			}
		}
	}
	return channels, bytes
}

// itemBatches sends each scalar that a slice takes from a tile. The consumer then need not compute it, and cannot round it otherwise.
func itemBatches(s *slice) (batches []*batch) {
	for _, item := range s.has(ir.Item) {
		tiles := []ir.Type{ir.TileOf(item.Result().Kind(), 1).InShared(0)}
		batches = append(batches, &batch{[]*ir.Op{item}, &channel{ChannelAttr: ir.ChannelAttr{Stages: 1, Tiles: tiles}}})
	}
	return batches
}

func (p *partition) declare(batches []*batch) {
	for _, b := range batches {
		if b.channel.handle == nil {
			b.channel.handle = p.Declare(ir.Channel, b.channel.ChannelAttr)
		}
	}
}

func (p *partition) makeOneFactor(x, y *ir.Op) bool {
	return p.decodes[x] != nil && p.decodes[x] == p.decodes[y]
}
