package ir

import (
	"cmp"
	"slices"

	"github.com/gotile/gotile/internal/abi"
	"github.com/gotile/gotile/internal/linear"
	"github.com/gotile/gotile/internal/signature"
)

// This file holds the attributes in which the passes that plan a kernel write their decisions.

// RoleAttr describes the warps that are specialized for a role.
type RoleAttr struct {
	Producer  bool // it only fills channels; any other role is a consumer
	Warps     int  // over all CTAs that a block spans
	Registers int  // that each thread may use. Where roles differ, registers change hands.
	PingPong  bool // its warpgroups take turns
	// Multiplier marks the producer that issues products. It reads channels, and fills accumulators.
	Multiplier bool
	Columns    int // of tensor memory, which the consumer allocates for the CTA
}

// BlocksAttr says how blocks are dealt to CTAs. It is the same in every role.
type BlocksAttr struct {
	Persistent bool // a CTA stays, and runs one block after another
	Tickets    bool // it draws each from a counter, instead of taking its turn
	Band       int  // so many blocks along axis 0 start before axis 1 moves on; 0 for all
	Across     bool // axes 0 and 1 change places in that order
	Paired     bool // two CTAs run neighbours along axis 0 in step, and share loads
	Halved     bool // such a pair makes its products together, and each CTA loads half of the second factor
	Span       int  // the CTAs that one block is spread over; 0 for one
}

// Pair is the number of CTAs that share loads.
const Pair = 2

// TileAlign is the alignment of tiles in shared memory: the period of the widest swizzle.
const TileAlign = 1024

// BoxAlign is the alignment, in shared memory, of what TMA copies at once.
const BoxAlign = 128

// ChannelAttr describes a channel. Each stage has room for the tiles, a full barrier and an empty one.
type ChannelAttr struct {
	Tiles          []Type
	Stages         int
	TMA            bool // fills it, wherever a tile lies as TMA needs
	Multicast      bool // both CTAs of a pair write to it
	ReadByProducts bool // so what threads write to it needs a fence
	ReadByThreads  bool // so TMA may write to it only after a fence
	Overwritten    bool // the block may go on to change what was loaded, which must then have arrived
	Multiplied     bool // the multiplier reads it, and not the consumer

	Offset   int // of the first stage
	Barriers int // the offset of the full barriers, which the empty ones follow
}

// TileOffset is the place of the i-th tile in a stage.
func (c ChannelAttr) TileOffset(i int) (offset int) {
	for _, t := range c.Tiles[:i] {
		offset += abi.AlignUp(t.Slabs().Bytes(), c.Align())
	}
	return offset
}

// StageBytes is the size of a stage.
func (c ChannelAttr) StageBytes() int { return c.TileOffset(len(c.Tiles)) }

// Align is the alignment of the channel's tiles. Without a swizzle it is what TMA needs.
func (c ChannelAttr) Align() int {
	if slices.ContainsFunc(c.Tiles, func(t Type) bool { return t.Slabs().Swizzle() > 0 }) {
		return TileAlign
	}
	return BoxAlign
}

// BufferAttr is a piece of shared memory.
type BufferAttr struct {
	Use           Use
	Bytes, Offset int
	Double        bool // a Stashed buffer has two halves, which are used in turn
}

// Use says what a buffer is for. A kernel has at most one Buffer for each, Stashed aside.
type Use uint8

const (
	SharedArray Use = iota // of a Shared
	// Scratch is where tiles pass between threads. Only the part that is used
	// counts towards the launch, and a larger tile passes in rounds.
	Scratch
	ProducerScratch // is the same for a producer that computes on tiles
	Stashed         // holds the tiles of a Stash
	Staging         // has an equal part for each warp, through which it stores tiles
	Ticket          // is where a CTA passes its next block around: a full barrier, an empty one, and a word
	Mailboxes       // is where the CTAs of a span send each other their parts of reductions
	Signals         // has the address of tensor memory and the barriers of its products, and then the block scales on their way there
)

func (u Use) String() string {
	return nameOf(u, "array", "scratch", "producerscratch", "stashed", "staging", "ticket", "mailboxes", "signals")
}

// MailboxHeader is the room for the barriers of a mailbox.
const MailboxHeader = 16

// PollAttr says how much a Poll counts for, and who asks.
type PollAttr struct {
	Trips int
	Joint bool // every role has it, and all threads of the CTA get the same answer
}

// Unit is the hardware that makes a product.
type Unit uint8

const (
	Undecided     Unit = iota
	Threadwise         // fma
	Warpwise           // mma.sync
	Warpgroupwise      // wgmma
	CTAwise            // tcgen05.mma, whose sums lie in tensor memory
)

func (u Unit) String() string { return nameOf(u, "undecided", "fma", "mma.sync", "wgmma", "tcgen05") }

// MMAAttr says how a product is made. Where its factors and sums lie is in their types.
type MMAAttr struct {
	Unit  Unit
	Width int // columns of one tensor-core instruction
	Depth int // and its extent along K
	// The first column of tensor memory for the sums of an MMA, and for a first factor that comes from registers.
	Sums, Factor int
}

// IndexedAttr belongs to a Gather, Scatter or ScatterAdd.
type IndexedAttr struct {
	Run linear.Map // the index bits that lead to neighbours in memory, which move at once

	Array *signature.ArrayFacts // of its Window, if it is a Gather that has its Picks
	Axes  []int
	TMA   *TMA // nil if threads make the copy
}

// TMA says how the tensor memory accelerator copies between an argument and shared memory.
type TMA struct {
	Maps  []int      // in the Recipe's TensorMaps: one, and a narrower one if the tile's rows end within a later box
	Boxes linear.Map // from the number of a copy to the index of its first element, unless that is padding
	Half  uint32     // the index at which the copies of a pair's second CTA start, or 0 if each makes all
	Pages linear.Map // of a Gather: from the number of a page to the index of its first element. Each has all the Boxes.
}

// TMAOf returns how TMA makes an access or a Gather, or nil.
func TMAOf(op *Op) *TMA { return cmp.Or(Attr[AccessAttr](op).TMA, Attr[IndexedAttr](op).TMA) }

// SetTMA sets that.
func SetTMA(op *Op, t *TMA) {
	if op.Code == Gather {
		Edit(op, func(a *IndexedAttr) { a.TMA = t })
	} else {
		Edit(op, func(a *AccessAttr) { a.TMA = t })
	}
}

// Staged says how each warp stores its part of a tile on its own, chunk by chunk, through shared memory.
type Staged struct {
	Chunk   Type       // in shared memory
	Bits    linear.Map // from an index in a chunk to its part of the index in the tile
	Buffers int        // that a warp takes turns with
}

// ChunkBytes is the room for a chunk.
func (s Staged) ChunkBytes() int { return max(s.Chunk.Bytes(), BoxAlign) }

// Roles returns the Role operations of a scheduled Func. The consumer comes first.
func (f *Func) Roles() []*Op { return f.declared(Role) }

// Channels returns the Channel operations of a scheduled Func.
func (f *Func) Channels() []*Op { return f.declared(Channel) }

// Buffer returns the buffer for a use. Its Bytes are 0 if there is none.
func (f *Func) Buffer(use Use) BufferAttr {
	for _, op := range f.declared(Buffer) {
		if attr := op.Attr.(BufferAttr); attr.Use == use {
			return attr
		}
	}
	return BufferAttr{Use: use}
}

func (f *Func) declared(code Code) (ops []*Op) {
	for _, op := range f.Body.Ops {
		if op.Code == code {
			ops = append(ops, op)
		}
	}
	return ops
}

// BlocksOf returns the Blocks of a Role.
func BlocksOf(role *Op) *Op { return role.Regions[0].Ops[0] }

// Attr returns op's attribute, which is zero if it has none.
func Attr[T any](op *Op) T {
	attr, _ := op.Attr.(T)
	return attr
}

// Edit changes op's attribute. Copies of op keep theirs.
func Edit[T any](op *Op, change func(attr *T)) {
	attr := Attr[T](op)
	change(&attr)
	op.Attr = attr
}

// ChannelOf returns the attribute of the channel of a Produce or Consume.
func ChannelOf(op *Op) ChannelAttr { return op.Args[0].Def.Attr.(ChannelAttr) }
