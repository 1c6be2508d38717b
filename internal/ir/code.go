package ir

// Code says what an Op does. Each is given as results = Code(args) {attribute}.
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
	// r = Arg(offset i64) {*signature.Layout} reads the kernel's record. An array's
	// address is a Ptr with that attribute, and a list's is a Ptr with none.
	Arg
	// r = Element(ptr) {*signature.Layout} reads the record of a list's element, as Arg
	// does. It never changes, but must stay below the Check of its index.
	Element
	Shared // ptr = Shared() {bytes int}: zeroed memory of the block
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
	Reshape   // tile = Reshape(tile)
	Broadcast // tile = Broadcast(tile), of the same rank
	Permute   // tile = Permute(tile) {axes []int}: the result's axis i is the operand's axes[i]
	Extract   // tile = Extract(tile, i i64) {axis int}: the i-th run; i is in range
	Concat    // tile = Concat(x, y) {axis int}
	Item      // x = Item(tile of one element)
	// tile = MMA(a, b, acc), for [M,K], [K,N] and [M,N]. The operands have one kind,
	// or both are fp8, or both are 8-bit integers.
	MMA

	// Tile memory. See Access for the operands of the first three.
	TileLoad   // tile = TileLoad(pad, access...)
	TileStore  // TileStore(tile, access...)
	TileAdd    // TileAdd(tile, access...), each element a relaxed atomic
	Gather     // tile = Gather(pad, ptr, tile of byte offsets, tile of Bool masks)
	Scatter    // Scatter(tile, ptr, offsets, masks)
	ScatterAdd // ScatterAdd(tile, ptr, offsets, masks), each element a relaxed atomic

	// results = Asm(args...) {Assembly}. At block level it is a //gotile:ptx function.
	Asm

	// Thread level only.
	Pack   // u32 = Pack(xs...): two of 16 bits or four of 8, the first lowest
	Unpack // x = Unpack(u32) {index int}
	// bank = Bank() {count int}: mutable registers of the result's kind, for
	// instructions that work in place. Only Get, Set and Asm take it.
	Bank
	Get // x = Get(bank) {index int}
	Set // Set(bank, x) {index int}

	// Scheduled is an effect that the scheduler adds and lowering removes. Its attribute says which.
	Scheduled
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

// Assembly is one or more PTX statements. $0, $1, ... stand for the results and
// then the operands, each in a register: .pred for Bool, .b16 for 8 bits
// (extended by sign or zero) and 16 bits, else .b32 or .b64. A bank stands for
// the vector of its registers, in braces. No result shares a register with an operand.
type Assembly struct {
	Text   string
	Effect Effect
}

// Effect says what a pass may do with an Op.
type Effect uint8

const (
	Pure   Effect = iota // it may be merged, moved, run in vain or dropped
	Reads                // it stays where it is, and is dropped if unused
	Writes               // it stays
)
