package facts

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/ir/irtest"
)

func TestFactsHoldAsRandomCodeRuns(t *testing.T) {
	for seed := range irtest.Seeds(400) {
		r := rand.New(rand.NewPCG(seed, 0))
		f := irtest.Random(r, "")
		known := Of(f)
		for range 8 {
			m, seen := irtest.Input(r), map[*ir.Value]uint64{}
			irtest.Run(f, &m, func(op *ir.Op, args []*ir.Value) {
				for i, v := range op.Args {
					if !tracked(v) {
						continue
					}
					seen[v] = args[i].Bits
					if actual := Exactly(args[i].Int()); !actual.implies(known.Operand(op, i)) || !actual.implies(known.Value(v)) {
						t.Fatalf("seed %d: in %v, %v is %v, not %+v\n%v", seed, op, v, args[i], known.Operand(op, i), f)
					}
					if same := known.Same(v); same != nil && seen[same] != seen[v] {
						t.Fatalf("seed %d: %v is not %v\n%v", seed, v, same, f)
					}
				}
			})
		}
	}
}

func TestInductionVariables(t *testing.T) {
	for _, c := range []struct {
		start, step    int
		limit          ir.Fact
		lo, hi, factor int64
	}{
		{0, 1, ir.Fact{Min: 0, Max: 1000}, 0, 1000, 1},
		{64, 32, ir.Fact{Min: 0, Max: 1000}, 64, 1024, 32},
		{0, 1, ir.Fact{Min: math.MinInt64, Max: math.MaxInt64}, 0, math.MaxInt64, 1},
		{0, 2, ir.Fact{Min: math.MinInt64, Max: math.MaxInt64}, math.MinInt64, math.MaxInt64 - 1, 2}, // it may wrap
	} {
		b := ir.NewBuilder(ir.NewFunc("count", nil))
		n := b.Assume(b.Value(ir.Arg, nil, ir.Scalar(ir.I64), b.Int(ir.I64, 0)), c.limit)
		loop := b.Op(ir.Loop, nil, []*ir.Value{b.Int(ir.I64, c.start)})
		i := b.AddParam(loop.AddRegion(), n.Type)
		var inRange *ir.Value
		b.In(loop.Regions[0], func() {
			b.When(b.Le(n, i), func() { b.Exit(loop) })
			inRange = b.Lt(b.Convert(ir.U64, i), b.Convert(ir.U64, n))
			b.Continue(loop, b.Add(i, b.Int(ir.I64, c.step)))
		})
		b.Exit(nil)
		known := Of(b.Func)
		if lo, hi := known.Range(i); lo != c.lo || hi != c.hi || known.Multiple(i) != c.factor {
			t.Errorf("%+v: got %+v", c, known.Value(i))
		}
		if proved := known.Value(inRange) == Exactly(1); proved != (c.lo >= 0) {
			t.Errorf("%+v: the index is proved in range: %v", c, proved)
		}
	}
}

func TestOrdersWithOffsets(t *testing.T) {
	for _, c := range []struct {
		limit        int64  // of i and n
		given, asked [2]int // what is added to each side of i < n
		proved       bool
	}{
		{1000, [2]int{0, -1}, [2]int{1, 0}, true},
		{1000, [2]int{7, 0}, [2]int{3, 0}, true},
		{1000, [2]int{3, 0}, [2]int{4, 0}, false},
		{1000, [2]int{0, 0}, [2]int{0, -1}, false},
		{math.MaxInt64, [2]int{7, 0}, [2]int{3, 0}, false}, // i+7 may wrap around
		{math.MaxInt64, [2]int{0, 0}, [2]int{0, 1}, false}, // and so may n+1
	} {
		b := ir.NewBuilder(ir.NewFunc("order", nil))
		argument := func(offset int) *ir.Value {
			return b.Assume(b.Value(ir.Arg, nil, ir.Scalar(ir.I64), b.Int(ir.I64, offset)), ir.Fact{Max: c.limit})
		}
		i, n := argument(0), argument(8)
		less := func(offsets [2]int) *ir.Value {
			return b.Lt(b.Add(i, b.Int(ir.I64, offsets[0])), b.Add(n, b.Int(ir.I64, offsets[1])))
		}
		given := less(c.given)
		both := b.And(given, less(c.asked))
		b.Exit(nil)
		if proved := Of(b.Func).Same(both) == given; proved != c.proved {
			t.Errorf("%+v: proved is %v", c, proved)
		}
	}
}
