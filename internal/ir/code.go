package ir

import "github.com/gotile/gotile/internal/abi"

// Code says what an Op does. Each is given as results = Code(args) {attribute}, and has a row in table.go.
type Code uint8

const (
	_ Code = iota

	// Arithmetic, on scalars of one kind, with Go's meaning. None of it can fail.
	Add
	Sub
	Mul
	Div // an integer divisor of 0 gives any value; a Check comes first
	Rem
	Min
	Max
	And // And, Or, Xor and Not take Bools too
	Or
	Xor
	Not
	Neg
	Shl // the count is of any unsigned kind, and may exceed the width
	Shr
	Eq // Eq and Ne take Bools and Ptrs too
	Ne
	Lt
	Le
	Select // r = Select(cond, x, y), of any scalar kind
	FMA    // r = FMA(x, y, z), rounded once
	Round  // r = Round(x) is x, as in float32(x): a product does not fuse through it
	// r = Convert(x), between numbers, or from Bool to an integer. Integers wrap.
	// Floats round once, to nearest even; they saturate to E4M3 and E5M2, and
	// truncate and saturate to integers, with NaN giving 0.
	Convert
	Bitcast // r = Bitcast(x), between kinds of one size other than Bool
	Assume  // r = Assume(x) {Fact} is x. The fact holds wherever x is defined.

	// Control. Exit gives its Target's results.
	Block    // results = Block() region
	If       // results = If(cond) then, else
	Loop     // results = Loop(initial...) region(carried...)
	Exit     // Exit(results...) ends Target; with no Target it ends the Func
	Continue // Continue(carried...) repeats the Loop that is its Target
	Abort    // Abort() leaves the scope after a fault; the scope's results are zero
	// Check(ok, values...) {abi.FaultSite} reports a fault and aborts unless ok. The values are I64s.
	Check

	// The block and its arguments.
	BlockID    // i64 = BlockID() {axis int}
	BlockCount // i64 = BlockCount() {axis int}
	// r = Arg(offset i64) {*signature.ArrayFacts} reads the kernel's record. An array's
	// address is a Ptr with that attribute, and a list's is a Ptr with none.
	Arg
	// r = Element(ptr) {*signature.ArrayFacts} reads the record of a list's element, as Arg
	// does. It never changes, but must stay below the Check of its index.
	Element
	Shared // ptr = Shared() {BufferAttr}: zeroed memory of the block
	Local  // ptr = Local() {bytes int}: a variable that is indexed at run time, not zeroed
	Table  // ptr = Table() {bytes string}: global memory that never changes, aligned as a Local is
	Print  // Print(operands...) {abi.PrintSite}; constant strings have no operand

	// Scalar memory.
	Offset // ptr = Offset(ptr, bytes i64)
	// Load and Store move one value, or in thread code several of one kind that lie side
	// by side. Those have up to 16 bytes in all, and ptr is a multiple of that size.
	Load  // results = Load(ptr)
	Store // Store(ptr, xs...)
	// old = Atomic(ptr, operands...) {Atomicity}. AtomicLoad has no operand,
	// AtomicCAS has the old and the new value, and AtomicStore has no result.
	Atomic
	Now // nanoseconds i64 = Now()

	// Thread code.
	Threads  // Threads(n i64) region(id i64); n is not negative
	Sync     // Sync() {chain int}, as have the three below: equal for meetings reached through the same calls
	SyncWarp // SyncWarp()
	Ballot   // u32 = Ballot(bool)
	Shuffle  // results = Shuffle(lane i64, xs...); it checks the lane itself

	// Tiles. Operands that are walked together have one shape.
	Splat     // tile = Splat(x)
	Iota      // tile of i64 = Iota() {axis int}
	Map       // tiles = Map(tiles...) region(elements...); there is at least one operand
	Reduce    // tiles = Reduce(tiles...) {Along} region(earlier..., later...); the axis stays, with extent 1
	Scan      // tiles = Scan(tiles...) {Along} region(earlier..., later...), inclusive
	Sort      // tiles = Sort(tiles...) {Along} region(xs..., ys...) gives xs < ys; stable
	Reshape   // tile = Reshape(tile). Once scheduled it leaves each element its index: see linear.Shape.
	Broadcast // tile = Broadcast(tile), of the same rank
	Permute   // tile = Permute(tile) {axes []int}: the result's axis i is the operand's axes[i]
	Extract   // tile = Extract(tile, i i64) {axis int}: the i-th run; i is in range
	Concat    // tile = Concat(x, y) {axis int}
	Repack    // tile = Repack(tiles...) has the first of their elements, in row-major order
	Extend    // tile = Extend(tile) has zeros for some of its padding, and so greater extents
	Item      // x = Item(tile of one element)
	// tile = MMA(a, b, acc), for [M,K], [K,N] and [M,N]. The operands have one kind,
	// or both are fp8, or both are 8-bit integers. Once scheduled it has an MMAAttr.
	// MMA(a, b, acc, aScales, bScales) is tile.ScaledMMA. Its factors are both fp8, or both E2M1x2.
	MMA

	// Tile memory. See Access for the operands of the first three, which have an AccessAttr.
	TileLoad   // tile = TileLoad(pad, access...)
	TileStore  // TileStore(tile, access...)
	TileAdd    // TileAdd(tile, access...), each element a relaxed atomic
	Gather     // tile = Gather(pad, ptr, tile of byte offsets, tile of Bool masks, any Picks) {IndexedAttr}, as have the two below
	Scatter    // Scatter(tile, ptr, offsets, masks)
	ScatterAdd // ScatterAdd(tile, ptr, offsets, masks), each element a relaxed atomic

	// last = Arrive(tiles...) {JoinAttr} leaves the block's part of a Join, and tells whether it is the last of its group to.
	Arrive
	Fetch // tiles = Fetch(id i64) {FetchAttr} is the part that a block of the group has left. Only the last may ask.

	// results = Asm(args...) {Assembly}. Above thread level it is a //gotile:ptx function.
	Asm

	// Thread level only.
	Pack   // u32 = Pack(xs...): two of 16 bits or four of 8, the first lowest
	Unpack // x = Unpack(u32) {index int}
	// bank = Bank() {count int}: mutable registers of the result's kind, for
	// instructions that work in place. Only Get, Set and Asm take it.
	Bank
	Get // x = Get(bank) {index int}
	Set // Set(bank, x) {index int}

	// Scheduled level only. The body of the Func declares channels and buffers, and then has the roles.
	Role    // Role() {RoleAttr} region is what some warps of a CTA do, beside the other roles
	Blocks  // Blocks() {BlocksAttr} region runs block code for each block that the CTA is dealt
	Channel // handle = Channel() {ChannelAttr} is a queue of stages in shared memory, from one role to another
	Buffer  // handle = Buffer() {BufferAttr} is a piece of shared memory
	// Produce(channel) region acquires the channel's next empty stage, starts to copy into it the tiles
	// that the region exits with, and commits it. No thread holds the region's tiles: each element
	// that a copy needs is computed on its own. A Splat sends a scalar.
	Produce
	Consume // stage, tiles = Consume(channel) waits until the next stage is full. The tiles stay in it.
	Release // Release(channel, stage) hands a stage back to the producer
	// tiles = Stash(tiles..., buffer) copies tiles from registers to shared memory, for products. With
	// no buffer they lie in scratch, until its next use.
	Stash
	SharedView // tile = SharedView(tile) is the same bytes of shared memory, as another shape
	Relayout   // tile = Relayout(tile) moves a tile, from registers or shared memory, into its result's layout
	// tile = Opaque(tile) {pass int} is the same tile, but nothing computed from it in another pass is kept for this one.
	Opaque
	// tile = Wait(tile in flight) {pending int} waits until at most so many products are running, and
	// so for that tile. If another product has taken the tile over, the result must not be used.
	Wait
	// Prime(tile) is those sums as the token of a product that has ended, and Prime(channel) is no stage, whose Release does
	// nothing. They stand for the trip before a loop's first.
	Prime
	Barrier  // Barrier() makes the role's threads wait for each other, and see each other's writes
	TakeTurn // TakeTurn() waits until the warpgroup before this one, in a circle, has run PassTurn()
	PassTurn
	// RefreshMap(ordinal) {map int} makes TMA forget an earlier launch's tensor map at the place of a listed array's.
	RefreshMap
	// stop = Poll() {PollAttr} counts a loop's trips, and now and then looks whether the launch has
	// faulted or is cancelled. In block code all of the role's threads get the same answer.
	Poll

	// Scheduled level, where a role of its own multiplies in tensor memory. Sums that stay there are no value: a Bool,
	// begun, stands for them, and is false while they are zeros to which no product has added.
	Accumulator // handle = Accumulator() {AccumulatorAttr} is a queue of sums, from the multiplier to the consumer
	// Issue(a, b, begun, scales..., accumulator) {MMAAttr} starts a product that adds to the queue's next stage. Unless
	// the sums are begun it waits until that is empty. A Release after it takes effect when it has ended.
	Issue
	Send    // Send(accumulator, begun) makes that stage full, once its products have ended
	Receive // tile = Receive(accumulator, begun) waits until the next stage is full, and empties it into registers
	Rank    // i64 = Rank() is the CTA's number in its pair

	numCodes
)

// Fact is what Assume promises of an integer, or of a Ptr's alignment.
type Fact struct {
	Min, Max int64
	Multiple int64 // a power of two
}

// Along is the attribute of Reduce, Scan and Sort.
type Along struct {
	Axis      int
	Unordered bool // elements may be combined in any order
	// Mailbox is where, in shared memory, the CTAs of a span send each other their parts of a Reduce: a barrier, then the parts; in a loop, two of each. 0 is none.
	Mailbox int
}

// JoinAttr is the attribute of Arrive. A group is the blocks that differ only on Axis.
type JoinAttr struct {
	Axis int
	Site abi.FaultSite // for a group of which only some arrive
}

// FetchAttr is the attribute of Fetch.
type FetchAttr struct {
	Ahead bool // there may be no such block, and the tiles are then not used
}

// Atomicity is the attribute of Atomic.
type Atomicity struct {
	Op              AtomicOp
	Relaxed, System bool
}

// AtomicOp is the update that an Atomic makes.
type AtomicOp uint8

const (
	AtomicAdd AtomicOp = iota
	AtomicMax
	AtomicMin
	AtomicSwap
	AtomicOr
	AtomicAnd
	AtomicXor
	AtomicCAS
	AtomicLoad
	AtomicStore
)

func (op AtomicOp) String() string {
	return nameOf(op, "add", "max", "min", "swap", "or", "and", "xor", "cas", "load", "store")
}

// nameOf returns the name of a value of an enumeration, or "" if there is no such value.
func nameOf[T ~uint8](value T, names ...string) string {
	if int(value) < len(names) {
		return names[value]
	}
	return ""
}
