package plan

import (
	"cmp"
	"slices"

	"github.com/gotile/gotile/internal/abi"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

// This file says how much of a multiprocessor a kernel may have, and how much it has taken.

const (
	SpareRegisters = 32       // what a thread needs beside those that wgmma works on
	ProducerNeeds  = 56       // the most registers that a producer's thread has a use for
	ReserveBytes   = 32 << 10 // kept from the channels, for scratch and staging
	MovingBytes    = 16 << 10 // scratch that is enough to move tiles at speed
	ChunkBytes     = 2048     // what a warp stages at once
	EnoughStages   = 3
	MaxChannels    = 16
	MaxStages      = 8
	// ProducerScratchBytes is the scratch of a producer that computes on tiles.
	ProducerScratchBytes = 4 << 10
)

// CTAWarps is the size of a CTA, with all roles.
func (k Kernel) CTAWarps() (warps int) {
	for _, role := range k.Roles() {
		warps += ir.Attr[ir.RoleAttr](role).Warps
	}
	return warps / k.Span()
}

// RegistersEach is what a thread starts with, if so many CTAs share a multiprocessor.
func (k Kernel) RegistersEach(ctas int) int {
	return min(k.Target.Registers/linear.Lanes/abi.AlignUp(k.CTAWarps()*ctas, 4)&^7, k.Target.ThreadRegisters)
}

// TileRegisters is what a thread's tiles may take. The more registers there are, the more the assembler spends on scalars,
// though it can do with few. Whoever sets the registers by a hint is taken to have looked for spills.
func (k Kernel) TileRegisters() int {
	const fewest = 20
	if k.Hints.Registers > 0 {
		return k.Registers() - fewest
	}
	return k.Registers() - max(fewest, k.Registers()/7)
}

// CTAs is the number that should share a multiprocessor.
func (k Kernel) CTAs() int { return max(1, k.Recipe.Occupancy) }

// SharedLimit is what a CTA may have if so many share a multiprocessor.
func (k Kernel) SharedLimit(ctas int) int {
	return k.Target.SharedBytes/ctas&^(ir.TileAlign-1) - k.Target.ReservedBytes
}

// SharedRoom is what the barriers and the Shared arrays leave of that.
func (k Kernel) SharedRoom(ctas int) int {
	const perChannel, others = 16 * MaxStages, 128
	return k.SharedLimit(ctas) - abi.AlignUp(len(k.Channels())*perChannel+others, ir.TileAlign) - k.arrayBytes() - k.SignalBytes()
}

func (k Kernel) arrayBytes() (bytes int) {
	for _, op := range k.Code().Collect(ir.Shared) {
		bytes += abi.AlignUp(ir.Attr[ir.BufferAttr](op).Bytes, ir.SharedAlign)
	}
	return abi.AlignUp(bytes, ir.TileAlign)
}

// InLoop reports whether a channel needs stages: a block may fill it many times, and not just ahead of an inner loop that loads as much.
func (k Kernel) InLoop(channel *ir.Op) bool {
	produces := k.Produces()
	return slices.ContainsFunc(produces, func(op *ir.Op) bool {
		return op.Args[0].Def == channel && op.OutermostLoop() != nil && !slices.ContainsFunc(produces, func(other *ir.Op) bool {
			inner := other.Owner()
			return inner.Code == ir.Loop && inner.Parent == op.Parent && ir.ChannelOf(other).StageBytes() >= ir.ChannelOf(op).StageBytes()
		})
	})
}

// ChannelBytes is the size of all channels, if those in loops have at least so many stages.
func (k Kernel) ChannelBytes(stages int) (bytes int) {
	for _, op := range k.Channels() {
		c := ir.Attr[ir.ChannelAttr](op)
		if stages > c.Stages && k.InLoop(op) {
			c.Stages = stages
		}
		bytes += c.Stages * c.StageBytes()
	}
	return abi.AlignUp(bytes, ir.TileAlign)
}

// StashBytes is the room that tiles take in shared memory, one after another, whichever way each lies.
func StashBytes(tiles ...*ir.Value) (bytes int) {
	for _, v := range tiles {
		bytes += abi.AlignUp(max(v.Type.InShared(0).Slabs().Bytes(), v.Type.InShared(1).Slabs().Bytes()), ir.TileAlign)
	}
	return bytes
}

// ScratchNeeds returns the scratch that the kernel must have.
func (k Kernel) ScratchNeeds() int {
	bytes := ir.TileAlign
	for op := range k.Code().Code() {
		if op.Code == ir.Stash && BufferOf(op) == nil {
			bytes = max(bytes, StashBytes(op.Results...))
		}
	}
	return bytes
}

// ScratchWants is ScratchNeeds, with enough to move at speed the tiles that pass between threads.
// Some Ops, which are about to go, do not count.
func (k Kernel) ScratchWants(except ...*ir.Op) int {
	bytes := k.ScratchNeeds()
	for op := range k.Code().Code() {
		if Exchanges(op) && !slices.Contains(except, op) {
			moved := op.Args[0].Type.Bytes()
			if op.Code == ir.Reduce {
				_, moved = ExchangedBytes(op)
			}
			bytes = max(bytes, min(MovingBytes, 2*abi.AlignUp(moved, ir.TileAlign)))
		}
	}
	return bytes
}

// ProducerScratch is the scratch that the producers must have.
func (k Kernel) ProducerScratch() int {
	for _, role := range k.Producers() {
		if role.Holds(ir.Item) {
			return ProducerScratchBytes
		}
	}
	return 0
}

// ChannelRoom is what is left for the channels once every tile has its layout.
// Occupancy is a wish: it limits only what can shrink.
func (k Kernel) ChannelRoom() int {
	room := k.SharedRoom(k.CTAs()) - k.ScratchWants() - k.ProducerScratch() - k.StagingWants()
	for _, op := range k.Body.Ops {
		if b := ir.Attr[ir.BufferAttr](op); b.Use == ir.Stashed {
			room -= b.Bytes
		}
	}
	return room
}

// StagesThatFit returns the most stages that the channels of loops can all have, within any hint.
func (k Kernel) StagesThatFit() int {
	stages, room := 1, k.ChannelRoom()
	for stages < min(cmp.Or(max(k.Hints.Stages, 0), MaxStages), MaxStages) && k.ChannelBytes(stages+1) <= room {
		stages++
	}
	return stages
}

// StagedStores returns the stores that pass through the staging buffer.
func (k Kernel) StagedStores() []*ir.Op {
	return slices.DeleteFunc(k.Code().Collect(ir.TileStore, ir.TileAdd), func(op *ir.Op) bool { return ir.Attr[ir.AccessAttr](op).Staged == nil })
}

// Batches returns the first indices of the chunks in which a warp stages its part of a tile, by those that fill a buffer together.
func Batches(store *ir.Op) [][]uint32 {
	t, staged := store.Args[0].Type, store.Attr.(ir.AccessAttr).Staged
	return slices.Collect(slices.Chunk(t.Shape().Held(t.Layout().Register.Without(staged.Bits.Mask())), ChunkBytes/staged.ChunkBytes()))
}

// StagingWants is a buffer for each warp, or two if a loop stores: it would otherwise wait for TMA in each trip.
func (k Kernel) StagingWants() (bytes int) {
	for _, op := range k.StagedStores() {
		if bytes = max(bytes, k.Warps()*ChunkBytes); op.OutermostLoop() != nil && len(Batches(op)) > 1 {
			bytes = 2 * k.Warps() * ChunkBytes
		}
	}
	return bytes
}
