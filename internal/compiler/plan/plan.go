// Package plan holds what the passes below it share. Those take a kernel from tile level to scheduled
// level: they decide how the threads of a CTA carry out a block, and write each decision into the IR.
//
//	tiling     warps, the instruction for each product, how long rows are cut, the order of blocks
//	partition  which role runs each operation, and the channels between roles
//	tensormem  what products in tensor memory gain: a role of their own, pairs of CTAs, and their columns
//	layout     who holds each element
//	pipeline   the order of each loop's operations, within a trip and across trips
//	alloc      registers and shared memory
//	sync       waits, barriers and polls
//
// This package keeps no state. Whatever it tells of a kernel, it reads from the IR.
package plan

import (
	"fmt"
	"path"
	"slices"

	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/target"
	"github.com/gotile/gotile/tile"
)

// Kernel is a Func, and the target that it is compiled for.
type Kernel struct {
	*ir.Func
	Target *target.Target
}

// Consumer returns the role that does all that no producer does.
func (k Kernel) Consumer() *ir.Op {
	for _, op := range k.Body.Ops {
		if op.Code == ir.Role {
			return op
		}
	}
	return nil
}

// Producers returns the roles that only fill channels.
func (k Kernel) Producers() []*ir.Op { return k.Roles()[1:] }

// AsksForProducer reports whether the hints want loads made ahead, products or not.
func (k Kernel) AsksForProducer() bool { return k.Hints.Stages > 1 || k.Hints.Producer == tile.On }

// Code returns the consumer's block code or, at tile level, the whole body.
func (k Kernel) Code() *ir.Region {
	if k.Level == ir.TileLevel {
		return k.Body
	}
	return CodeOf(k.Consumer())
}

// CodeOf returns the block code of a role.
func CodeOf(role *ir.Op) *ir.Region { return ir.BlocksOf(role).Regions[0] }

// Warps is the size of the consumer, and Registers what each of its threads may use.
func (k Kernel) Warps() int     { return ir.Attr[ir.RoleAttr](k.Consumer()).Warps }
func (k Kernel) Registers() int { return ir.Attr[ir.RoleAttr](k.Consumer()).Registers }

// Blocks says how blocks are dealt to CTAs.
func (k Kernel) Blocks() ir.BlocksAttr { return ir.Attr[ir.BlocksAttr](ir.BlocksOf(k.Consumer())) }

// EditBlocks changes that, in every role.
func (k Kernel) EditBlocks(change func(*ir.BlocksAttr)) {
	for _, role := range k.Roles() {
		ir.Edit(ir.BlocksOf(role), change)
	}
}

// Span is the number of CTAs that a block is spread over.
func (k Kernel) Span() int { return max(1, k.Blocks().Span) }

// AddRole appends a role with no code, and returns the region for that.
func (k Kernel) AddRole(attr ir.RoleAttr, blocks ir.BlocksAttr) (code *ir.Region) {
	k.Before(k.Body.Last(), func(b *ir.Builder) {
		role := b.Op(ir.Role, attr, nil)
		b.In(role.AddRegion(), func() {
			code = b.Op(ir.Blocks, blocks, nil).AddRegion()
			b.Exit(role)
		})
	})
	return code
}

// Declare adds a Channel or a Buffer, and returns its handle.
func (k Kernel) Declare(code ir.Code, attr any) (handle *ir.Value) {
	k.Before(k.Consumer(), func(b *ir.Builder) { handle = b.Op(code, attr, nil, ir.Scalar(ir.Handle)).Result() })
	return handle
}

// RebuildCode rebuilds each region of Code.
func (k Kernel) RebuildCode(edit func(b *ir.Builder, op *ir.Op)) {
	for _, r := range k.Code().Regions() {
		k.Rebuild(r, edit)
	}
}

// Produces returns each Produce of every producer.
func (k Kernel) Produces() (produces []*ir.Op) {
	for _, role := range k.Producers() {
		produces = append(produces, CodeOf(role).Collect(ir.Produce)...)
	}
	return produces
}

// ProducerOf returns the role that fills a channel.
func (k Kernel) ProducerOf(channel *ir.Op) ir.RoleAttr {
	fills := func(role *ir.Op) bool { return role.Uses(channel.Result()) }
	return k.Producers()[slices.IndexFunc(k.Producers(), fills)].Attr.(ir.RoleAttr)
}

// ThreadsCopy reports whether some channel is filled without TMA.
func (k Kernel) ThreadsCopy() bool {
	return slices.ContainsFunc(k.Channels(), func(op *ir.Op) bool { return !ir.Attr[ir.ChannelAttr](op).TMA })
}

// Loads returns the TileLoads, Gathers and Splats whose tiles a Produce copies.
func Loads(produce *ir.Op) (loads []*ir.Op) {
	for _, v := range produce.Regions[0].Last().Args {
		loads = append(loads, v.Def)
	}
	return loads
}

// Note adds a line to Explain.
func (k Kernel) Note(op *ir.Op, format string, args ...any) {
	k.Notes = append(k.Notes, ir.Note{Pos: op.Pos, Text: fmt.Sprintf(format, args...)})
}

// Line names the place of op in the user's source, for a note.
func Line(op *ir.Op) string { return fmt.Sprintf("%s:%d", path.Base(op.Pos.Filename), op.Pos.Line) }
