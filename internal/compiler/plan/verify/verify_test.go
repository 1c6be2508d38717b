package verify

import (
	_ "embed"
	"runtime"
	"strings"
	"testing"

	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/target"
)

//go:embed testdata/kernel.ir
var sound string

// edits are pairs of a text that occurs once, and what takes its place.
type edits []string

func before(text, added string) edits { return edits{text, added + "\n" + text} }

func (e edits) and(more edits) edits { return append(e[:len(e):len(e)], more...) }

// kernel returns the sound kernel with some edits. They must break no rule of package ir.
func (e edits) kernel(t *testing.T, card string) plan.Kernel { return e.on(t, sound, card) }

func (e edits) on(t *testing.T, text, card string) plan.Kernel {
	t.Helper()
	for i := 0; i < len(e); i += 2 {
		if n := strings.Count(text, e[i]); n != 1 {
			t.Fatalf("%q occurs %d times", e[i], n)
		}
		text = strings.Replace(text, e[i], e[i+1], 1)
	}
	f, err := ir.Parse(text)
	if err == nil {
		err = ir.Verify(f)
	}
	if err != nil {
		t.Fatal(err)
	}
	return plan.Kernel{Func: f, Target: target.Named(card)}
}

// A change either breaks a rule, with a message that has such words, or does not.
type change struct {
	name  string
	edits edits
	want  string
}

const accepted = ""

func try(t *testing.T, rule func(plan.Kernel) error, changes ...change) {
	tryOn(t, sound, "sm_90a", rule, changes...)
}

func tryOn(t *testing.T, kernel, card string, rule func(plan.Kernel) error, changes ...change) {
	for _, c := range changes {
		t.Run(c.name, func(t *testing.T) {
			err := rule(c.edits.on(t, kernel, card))
			if (err == nil) != (c.want == accepted) || err != nil && !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}

var asItIs = change{"as it is", nil, accepted}

const (
	fill = `produce#more tiles {
		threes f16[128 16]@shared(1) = splat f16(3)
		exit produce#more threes
	}`
	// product starts a product of its own, and waits for it.
	product = `own f32[128 8]@inflight(Sums) = mma a, b, zeros {unit=wgmma width=8 depth=16}
		landed f32[128 8]@Sums = wait own {0}`
	afterLoop = "twice f32"
)

// when returns an If that runs some code.
func when(code string) string { return "if#when some {\n" + code + "\n} {\nexit if#when\n}" }

// secondProducer splits the producers' warps between two roles.
func secondProducer(registers, code string) edits {
	return edits{"warps=4", "warps=2"}.and(before("exit // from the kernel",
		"role#second {producer warps=2 registers="+registers+"} {\nblocks {persistent} {\n"+code+"\nexit\n}\nexit role#second\n}"))
}

func TestRoles(t *testing.T) {
	try(t, Roles, asItIs,
		change{"two consumers", edits{"producer warps", "warps"}, "the consumer comes first"},
		change{"odd warps", edits{"warps=8", "warps=10"}, "power of two"},
		change{"too many warps", edits{"warps=8", "warps=32"}, "1 CTAs of 36 warps"},
		change{"a span", edits{"{persistent} { // of", "{span=2} { // of", "{persistent} {\n", "{span=2} {\n"}, "has no producer"},
		change{"other blocks", edits{"{persistent} { // of", "{persistent tickets} { // of"}, "other blocks"},
	)
}

func TestRegisters(t *testing.T) {
	try(t, Registers, asItIs,
		change{"the file is too small", edits{"registers=40", "registers=48"}, "take 65536 registers, and a CTA has 64512"},
		change{"two CTAs share it", edits{"occupancy=1", "occupancy=2"}, "a CTA has 30720"},
		change{"not a multiple", edits{"registers=40", "registers=36"}, "a multiple of 8"},
		change{"too few", edits{"registers=40", "registers=16"}, "from 24 to 248"},
		change{"two producers", secondProducer("40", ""), accepted},
		change{"that differ", secondProducer("32", ""), "one share"},
	)
	if err := Registers(edits{}.kernel(t, "sm_80")); err == nil || !strings.Contains(err.Error(), "none can change hands") {
		t.Errorf("a target with no setmaxnreg: got %v", err)
	}
}

func TestChannels(t *testing.T) {
	try(t, Channels, asItIs,
		change{"no stage", edits{"stages=2", "stages=0"}, "no stage"},
		change{"idle", before("room handle", "idle handle = channel {stages=1}"), "both a Produce and a Consume"},
		change{"two producers", secondProducer("40", fill), "another producer"},
		change{"the consumer fills", before(afterLoop, fill), "wrong role"},
		change{"the producer reads", before("continue loop#fills", "s stage, t f16[128 16]@shared(1) = consume tiles"), "wrong role"},
		change{"filled once", edits{"loop#fills {", "block#fills {", "continue loop#fills", "exit block#fills"}, "only one of its ends"},
	)
}

func TestMirrors(t *testing.T) {
	peeled := before("loop#fills {", fill)
	try(t, Mirrors,
		change{"both are peeled", peeled, accepted},
		change{"only the consumer is", nil, "the producer has no Produce"},
		change{"a Produce too many", peeled.and(before("exit // from the producer", fill)), "the consumer has no Consume"},
		change{"in a branch", before("loop#fills {", "some bool = arg i64(0)\n"+when(fill+"\nexit if#when")), "the producer has no Produce"},
	)
}

func TestLayouts(t *testing.T) {
	const noLayout, elsewhere = "has no layout", "not in the layout"
	try(t, Layouts, asItIs,
		change{"none", edits{"ones f16[16 8]@Factor", "ones f16[16 8]"}, noLayout},
		change{"of a parameter", before(afterLoop, "loop#idle zeros (loose f32[128 8]) {\nexit loop#idle\n}"), noLayout},
		change{"for other warps", edits{"warps=[5 6 -]", "warps=[5 6]"}, noLayout},
		change{"too few lanes", edits{"registers=[] lanes=[0 1 2 3 4]", "registers=[0] lanes=[1 2 3 4]"}, noLayout},
		change{"an element is lost", edits{"warps=[5 6 -]", "warps=[5 - -]"}, noLayout},
		change{"a bit is dealt twice", edits{"warps=[5 6 -]", "warps=[5 6 6]"}, noLayout},
		change{"operands of a Map", edits{"sums, sums", "sums, other"}.and(before(afterLoop, "other f32[128 8]@Rows = splat f32(0)")), elsewhere},
		change{"result of a Map", edits{"twice f32[128 8]@Sums", "twice f32[128 8]@Rows"}, elsewhere},
		change{"result of a Reduce", edits{"sum rows", "sum twice"}, elsewhere},
		change{"result of a view", edits{"spread f32[128 8]@Rows", "spread f32[128 8]@Sums"}, elsewhere},
		change{"sums", edits{"zeros f32[128 8]@Sums", "zeros f32[128 8]@Rows"}, elsewhere},
		change{"a second factor in registers", edits{"firstA, b", "firstA, ones"}, elsewhere},
		change{"a first factor in any layout", edits{"mma firstA", "mma moved", "layout Rows", "layout Wide {registers=[0 1 2] lanes=[3 4 5 6 7] warps=[8 9 10]}\nlayout Rows"}.
			and(before("first f32", "moved f16[128 16]@Wide = relayout firstA")), elsewhere},
		change{"a Print takes each as it lies", before("out ptr", "print twice, totals"), accepted},
		change{"threads work on shared memory", before(afterLoop, "print b"), elsewhere},
	)
}

func TestSharedMemory(t *testing.T) {
	try(t, SharedMemory, asItIs,
		change{"stages off a swizzle's period", edits{"offset=17408", "offset=17536"}, "not a multiple of 1024"},
		change{"barriers off 8 bytes", edits{"barriers=25600", "barriers=25604"}, "not a multiple of 8"},
		change{"an array off 16 bytes", edits{"offset=25632", "offset=25640"}, "not a multiple of 16"},
		change{"stages overlap barriers", edits{"barriers=25600", "barriers=25592"}, "overlaps"},
		change{"barriers overlap an array", edits{"offset=25632", "offset=25616"}, "overlaps"},
		change{"buffers overlap", edits{"stashed bytes=1024", "stashed bytes=2048"}, "overlaps"},
		change{"scratch fills the card", edits{"scratch bytes=1024", "scratch bytes=205824"}, accepted},
		change{"and more", edits{"scratch bytes=1024", "scratch bytes=205825"}, "a CTA has 232448 bytes"},
		change{"past the launch's", edits{"sharedbytes=25648", "sharedbytes=25640"}, "the launch asks for 25640"},
		change{"half a buffer", edits{"stashed bytes=1024", "stashed bytes=1024 double"}, "needs 2048 bytes"},
		change{"too little scratch", edits{"stash ones, room", "stash ones", "scratch bytes=1024", "scratch bytes=512"}, "needs 1024 bytes"},
		change{"too little staging", edits{"buffers=1", "buffers=2"}, "needs 32768 bytes"},
	)
}

func TestProductsInFlight(t *testing.T) {
	const waitOld, waitLast = "unused f32[128 8]@Sums = wait old {1}", "last f32[128 8]@Sums = wait old {0}"
	const start = "held f16[128 16] = splat f16(0)\nown f32[128 8]@inflight(Sums) = mma held, b, zeros {unit=wgmma}"
	try(t, Paths, asItIs,
		change{"a count too high", edits{"old {1}", "old {2}"}, "only 1 are sure to have started"},
		change{"too high at the end", edits{"old {0}", "old {1}"}, "only 0 are sure"},
		change{"too high after the first trip", edits{"old {0}", "old {1}"}.and(before("sums f32", start)).
			and(before(afterLoop, "landed f32[128 8]@Sums = wait own {0}")), "only 0 are sure"},
		change{"a younger product in one branch", before("sums f32", start+"\n"+when(strings.ReplaceAll(start, "own", "inner")+
			"\nw f32[128 8]@Sums = wait inner {0}\nexit if#when")+"\nlanded f32[128 8]@Sums = wait own {1}"), "only 0 are sure"},
		change{"never waited for", before("sums f32", start), "nothing can wait for it"},
		change{"waited for in one branch", before("sums f32", start+"\n"+when("w f32[128 8]@Sums = wait own {0}\nexit if#when")), "nothing can wait for it"},
		change{"left behind by a jump", edits{waitLast, "", "release tiles, oldStage // at the end", "", "exit loop#trips last", "exit loop#trips zeros"}, "nothing can wait for it"},
		change{"on one of two ways", before(afterLoop, "block#out {\n"+start+"\n"+when("exit block#out")+"\nw f32[128 8]@Sums = wait own {0}\nexit block#out\n}"), "running on only some paths"},
		change{"left behind by a fault", before("newStage stage", "check some"), "ends while a product is running"},
		change{"read in flight", before("taketurn", "print old"), "in flight"},
		change{"read once taken over", before("next i64", "print unused"), "another product may have the registers"},
		change{"read before that", edits{waitOld, ""}.and(before("taketurn", "early f32[128 8]@Sums = wait old {0}\nprint early")), accepted},
		change{"taken over twice", before("passturn", "again f32[128 8]@inflight(Sums) = mma a, b, old {unit=wgmma}"), "another product may have the registers"},
		change{"overwritten by the next trip's", edits{"mma a, b, old", "mma a, b, zeros"}, "which is still running"},
		change{"its factor is written by the next trip", edits{"mma a, b, old", "mma moved, b, old"}.and(before("taketurn", "moved f16[128 16] = splat f16(0)")), "writes the factor"},
		change{"or packed again", edits{"mma a, b, old", "mma kept, b, old"}.and(before("sums f32", "kept f16[128 16] = splat f16(0)")), "writes the factor"},
		change{"or carried", edits{"mma a, b, old", "mma carried, b, old", "first, firstStage (", "first, firstStage, kept (", "oldStage stage)", "oldStage stage, carried f16[128 16])",
			"new, newStage", "new, newStage, kept"}.and(before("sums f32", "kept f16[128 16] = splat f16(0)")), "continue"},
		change{"used by its old name", before(afterLoop, "again f32[128 8]@Sums = wait first {0}"), "another product may have the registers"},
		change{"no token", before(afterLoop, "plain f32[128 8]@Sums = mma b2, b, zeros {unit=wgmma}").and(before("plain f32", "b2 f16[128 16] = splat f16(0)")), "those always are"},
	)
}

func TestStages(t *testing.T) {
	const late, atEnd = "release tiles, oldStage // a trip late", "release tiles, oldStage // at the end"
	const consume = "s stage, tile f16[128 16]@shared(1) = consume tiles\n"
	try(t, Paths,
		change{"kept in the loop", edits{late, ""}, "replaces a stage that is not released"},
		change{"kept at the end", edits{atEnd, ""}, "ends before a stage is released"},
		change{"released twice", before(late, late), "released already"},
		change{"to another channel", edits{late, "release other, oldStage"}.and(before("room handle", "other handle = channel")), "another channel"},
		change{"in one branch", before(afterLoop, consume+when("release tiles, s\nexit if#when")), "other stages are held"},
		change{"kept by a fault", before(afterLoop, consume+"check some\nrelease tiles, s"), "ends before a stage is released"},
		change{"kept by an abort", before(afterLoop, consume+when("abort")+"\nrelease tiles, s"), "ends before a stage is released"},
		change{"released for a fault", before(afterLoop, consume+when("release tiles, s\ncheck false\nexit if#when")+"\nrelease tiles, s"), accepted},
		change{"before its product ends", edits{late, ""}.and(before("unused f32", late)), "may still be reading"},
		change{"the new one for the old", edits{late, "release tiles, newStage", "new, newStage", "new, oldStage"}, "may still be reading"},
		change{"a second reader", before("next i64", product), accepted},
		change{"read after its release", before(afterLoop, strings.Replace(product, "mma a", "mma firstA", 1)), "may be gone"},
		change{"read through a view", before(afterLoop, consume+"view f16[16 128]@shared(0) = sharedview tile\nrelease tiles, s\nprint view"), "may be gone"},
		change{"read by products", edits{" readbyproducts", ""}, "does not expect such a reader"},
		change{"more than there are", edits{"stages=2", "stages=1"}, "has not released"},
	)
}

func TestStashes(t *testing.T) {
	const again = "again f16[16 8]@shared(0) = stash ones, room"
	try(t, Paths,
		change{"overwritten under a product", before("sums f32", again), "may still be reading"},
		change{"overwritten before it", before("zeros f32", again), "may be gone"},
		change{"overwritten after all", before(afterLoop, again), accepted},
		change{"in scratch", edits{"stash ones, room", "stash ones"}, accepted},
		change{"which a move needs", edits{"stash ones, room", "stash ones", "layout Rows", "layout Far {registers=[0 7] lanes=[1 2 3 4 5] warps=[6 8 9]}\nlayout Rows"}.
			and(before("firstStage stage", "moved f32[128 8]@Far = relayout zeros")), "may be gone"},
	)
}

func TestTurns(t *testing.T) {
	try(t, Paths,
		change{"not passed", edits{"passturn", ""}, "only some paths"},
		change{"not taken", edits{"taketurn", ""}, "in pairs"},
		change{"taken twice", before("taketurn", "taketurn"), "in pairs"},
		change{"kept at the end", before("exit // from the consumer", "taketurn"), "before the turn is passed"},
		change{"a barrier within it", before("passturn", "barrier"), "waiting for their turn"},
		change{"no first turn", edits{" pingpong", ""}, "not warpgroups that take turns"},
	)
}

// The memory that the rules allocate stands for their work, and unlike time is the same on each run.
func TestWorkIsLinear(t *testing.T) {
	work := func(copies int) uint64 {
		piece := "s stage, a f16[128 16]@shared(1) = consume tiles\n" + product + "\nrelease tiles, s\n" + when("abort") + "\n"
		k := before(afterLoop, strings.Repeat(piece, copies)).kernel(t, "sm_90a")
		var start, end runtime.MemStats
		runtime.ReadMemStats(&start)
		for _, rule := range []func(plan.Kernel) error{Channels, Layouts, Paths, SharedMemory} {
			if err := rule(k); err != nil {
				t.Fatal(err)
			}
		}
		runtime.ReadMemStats(&end)
		return end.TotalAlloc - start.TotalAlloc
	}
	if small, large := work(200), work(1600); large > 12*small {
		t.Errorf("8 times the code takes %d bytes, from %d", large, small)
	}
}
