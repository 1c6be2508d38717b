package ir

import (
	"github.com/gotile/gotile/internal/abi"
	"github.com/gotile/gotile/internal/signature"
)

// Level says how far a Func has come. See the package's comment.
type Level uint8

const (
	TileLevel Level = iota
	ScheduledLevel
	ThreadLevel
)

func (l Level) String() string { return nameOf(l, "tile", "scheduled", "thread") }

// traits say at which levels an operation may stand, and how passes may treat it.
type traits uint16

const (
	atTile traits = 1 << iota
	atScheduled
	atThread
	arithmetic // one scalar from scalars, and nothing else
	commutes
	terminates
	scope // a fault inside it leaves it, and goes no further
	view  // it only renames the elements of its operand
	meets // threads wait for each other at it

	atBlock  = atTile | atScheduled
	anywhere = atBlock | atThread
	scalar   = anywhere | arithmetic
)

// A row describes an operation. Its meaning stands beside its Code.
type row struct {
	name   string
	traits traits
	effect Effect         // apart from what its regions hold
	attr   any            // the zero value of its attribute, or nil
	fits   func(*Op) bool // its operands, results and regions have the right types
}

var table [numCodes]row

func init() { // the rules refer to the table
	var array *signature.ArrayFacts
	table = [numCodes]row{
		Add:     {"add", scalar | commutes, Pure, nil, binary(isNumber)},
		Sub:     {"sub", scalar, Pure, nil, binary(isNumber)},
		Mul:     {"mul", scalar | commutes, Pure, nil, binary(isNumber)},
		Div:     {"div", scalar, Pure, nil, binary(isNumber)},
		Rem:     {"rem", scalar, Pure, nil, binary(Kind.IsInt)},
		Min:     {"min", scalar | commutes, Pure, nil, binary(isNumber)},
		Max:     {"max", scalar | commutes, Pure, nil, binary(isNumber)},
		And:     {"and", scalar | commutes, Pure, nil, binary(hasBits)},
		Or:      {"or", scalar | commutes, Pure, nil, binary(hasBits)},
		Xor:     {"xor", scalar | commutes, Pure, nil, binary(hasBits)},
		Not:     {"not", scalar, Pure, nil, closed(1, hasBits)},
		Neg:     {"neg", scalar, Pure, nil, closed(1, isNumber)},
		Shl:     {"shl", scalar, Pure, nil, fitsShift},
		Shr:     {"shr", scalar, Pure, nil, fitsShift},
		Eq:      {"eq", scalar | commutes, Pure, nil, comparison(isWide)},
		Ne:      {"ne", scalar | commutes, Pure, nil, comparison(isWide)},
		Lt:      {"lt", scalar, Pure, nil, comparison(isNumber)},
		Le:      {"le", scalar, Pure, nil, comparison(isNumber)},
		Select:  {"select", scalar, Pure, nil, fitsSelect},
		FMA:     {"fma", scalar, Pure, nil, closed(3, Kind.IsFloat)},
		Round:   {"round", scalar, Pure, nil, closed(1, anyKind)},
		Convert: {"convert", scalar, Pure, nil, fitsConvert},
		Bitcast: {"bitcast", scalar, Pure, nil, fitsBitcast},
		Assume:  {"assume", scalar, Pure, Fact{}, closed(1, anyKind)},

		Block:    {"block", anywhere, Pure, nil, fitsBlock},
		If:       {"if", anywhere, Pure, nil, fitsIf},
		Loop:     {"loop", anywhere, Reads, nil, fitsLoop},
		Exit:     {"exit", anywhere | terminates, Writes, nil, fitsExit},
		Continue: {"continue", anywhere | terminates, Writes, nil, fitsContinue},
		Abort:    {"abort", atBlock | terminates, Writes, nil, scalars(nil, nil)},
		Check:    {"check", atBlock, Writes, abi.FaultSite{}, fitsCheck},

		BlockID:    {"blockid", atBlock, Pure, 0, scalars(nil, kindsOf(I64))},
		BlockCount: {"blockcount", atBlock, Pure, 0, scalars(nil, kindsOf(I64))},
		Arg:        {"arg", atBlock, Pure, array, oneOf(I64)},
		Element:    {"element", atBlock, Reads, array, oneOf(Ptr)},
		Shared:     {"shared", atBlock, Reads, BufferAttr{}, scalars(nil, kindsOf(Ptr))},
		Local:      {"local", atBlock, Reads, 0, scalars(nil, kindsOf(Ptr))},
		Table:      {"table", atBlock, Pure, "", scalars(nil, kindsOf(Ptr))},
		Print:      {"print", atBlock, Writes, abi.PrintSite{}, plain},

		Offset: {"offset", atBlock, Pure, nil, scalars(kindsOf(Ptr, I64), kindsOf(Ptr))},
		Load:   {"load", atBlock, Reads, nil, fitsLoad},
		Store:  {"store", atBlock, Writes, nil, fitsStore},
		Atomic: {"atomic", atBlock, Writes, Atomicity{}, startsWith(Ptr)},
		Now:    {"now", atBlock, Writes, nil, scalars(nil, kindsOf(I64))},

		Threads:  {"threads", atBlock | scope, Reads, nil, fitsThreads},
		Sync:     {"sync", atBlock | meets, Writes, 0, scalars(nil, nil)},
		SyncWarp: {"syncwarp", atBlock | meets, Writes, 0, scalars(nil, nil)},
		Ballot:   {"ballot", atBlock | meets, Writes, 0, scalars(kindsOf(Bool), kindsOf(U32))},
		Shuffle:  {"shuffle", atBlock | meets, Writes, 0, startsWith(I64)},

		Splat:     {"splat", atBlock, Pure, nil, fitsSplat},
		Iota:      {"iota", atBlock, Pure, 0, makesTile(0)},
		Map:       {"map", atBlock | scope, Pure, nil, fitsMap},
		Reduce:    {"reduce", atBlock | scope, Pure, Along{}, fitsAlong},
		Scan:      {"scan", atBlock | scope, Pure, Along{}, fitsAlong},
		Sort:      {"sort", atBlock | scope, Pure, Along{}, fitsAlong},
		Reshape:   {"reshape", atBlock | view, Pure, nil, keepsElements},
		Broadcast: {"broadcast", atBlock | view, Pure, nil, fitsBroadcast},
		Permute:   {"permute", atBlock | view, Pure, []int(nil), keepsElements},
		Extract:   {"extract", atTile, Pure, 0, makesTile(2)},
		Concat:    {"concat", atTile, Pure, 0, makesTile(2)},
		Repack:    {"repack", atBlock, Pure, nil, fitsRepack},
		Extend:    {"extend", atBlock, Pure, nil, fitsExtend},
		Item:      {"item", atBlock, Pure, nil, fitsItem},
		MMA:       {"mma", atBlock, Pure, MMAAttr{}, fitsMMA},

		TileLoad:   {"tileload", atBlock, Reads, AccessAttr{}, fitsAccess},
		TileStore:  {"tilestore", atBlock, Writes, AccessAttr{}, fitsAccess},
		TileAdd:    {"tileadd", atBlock, Writes, AccessAttr{}, fitsAccess},
		Gather:     {"gather", atBlock, Reads, IndexedAttr{}, fitsIndexed},
		Scatter:    {"scatter", atBlock, Writes, IndexedAttr{}, fitsIndexed},
		ScatterAdd: {"scatteradd", atBlock, Writes, IndexedAttr{}, fitsIndexed},

		Arrive: {"arrive", atBlock, Writes, JoinAttr{}, fitsArrive},
		Fetch:  {"fetch", atBlock, Reads, FetchAttr{}, fitsFetch},

		Asm: {"asm", anywhere, Pure, Assembly{}, fitsAsm},

		Pack:   {"pack", atThread | arithmetic, Pure, nil, fitsPack},
		Unpack: {"unpack", atThread | arithmetic, Pure, 0, fitsUnpack},
		Bank:   {"bank", atThread, Reads, 0, plain},
		Get:    {"get", atThread, Reads, 0, fitsGet},
		Set:    {"set", atThread, Writes, 0, fitsSet},

		Role:       {"role", atScheduled, Pure, RoleAttr{}, fitsRole},
		Blocks:     {"blocks", atScheduled, Pure, BlocksAttr{}, fitsBlock},
		Channel:    {"channel", atScheduled, Writes, ChannelAttr{}, scalars(nil, kindsOf(Handle))},
		Buffer:     {"buffer", atScheduled, Writes, BufferAttr{}, scalars(nil, kindsOf(Handle))},
		Produce:    {"produce", atScheduled | scope, Writes, nil, fitsProduce},
		Consume:    {"consume", atScheduled, Writes, nil, fitsConsume},
		Release:    {"release", atScheduled, Writes, nil, scalars(kindsOf(Handle, Stage), nil)},
		Stash:      {"stash", atScheduled, Reads, nil, fitsStash},
		SharedView: {"sharedview", atScheduled, Pure, nil, fitsSharedView},
		Relayout:   {"relayout", atScheduled, Reads, nil, fitsRelayout},
		Opaque:     {"opaque", atBlock, Pure, 0, keepsElements},
		Wait:       {"wait", atScheduled, Writes, 0, fitsWait},
		Prime:      {"prime", atScheduled, Writes, nil, fitsPrime},
		Barrier:    {"barrier", atScheduled, Writes, nil, scalars(nil, nil)},
		TakeTurn:   {"taketurn", atScheduled, Writes, nil, scalars(nil, nil)},
		PassTurn:   {"passturn", atScheduled, Writes, nil, scalars(nil, nil)},
		RefreshMap: {"refreshmap", atScheduled, Writes, 0, scalars(kindsOf(I64), nil)},
		Poll:       {"poll", atScheduled, Writes, PollAttr{}, scalars(nil, kindsOf(Bool))},

		Accumulator: {"accumulator", atScheduled, Writes, AccumulatorAttr{}, scalars(nil, kindsOf(Handle))},
		Issue:       {"issue", atScheduled, Writes, MMAAttr{}, fitsIssue},
		Send:        {"send", atScheduled, Writes, nil, fitsSend},
		Receive:     {"receive", atScheduled, Writes, nil, fitsReceive},
		Rank:        {"rank", atScheduled, Pure, nil, scalars(nil, kindsOf(I64))},
	}
}

func (c Code) String() string { return table[c].name }

func (c Code) has(t traits) bool { return table[c].traits&t != 0 }

// IsArithmetic reports whether c computes one scalar from scalars and nothing else.
func (c Code) IsArithmetic() bool { return c.has(arithmetic) }

// IsComparison reports whether c is Eq, Ne, Lt or Le.
func (c Code) IsComparison() bool { return Eq <= c && c <= Le }

// Terminates reports whether c ends a region.
func (c Code) Terminates() bool { return c.has(terminates) }

// Commutes reports whether the two operands of c may change places.
func (c Code) Commutes() bool { return c.has(commutes) }

// IsView reports whether c only renames the elements of its operand.
func (c Code) IsView() bool { return c.has(view) }

// Meets reports whether c is Sync or a warp function.
func (c Code) Meets() bool { return c.has(meets) }

// IsScope reports whether a fault inside op leaves op and goes no further.
func (op *Op) IsScope() bool { return op.Code.has(scope) }
