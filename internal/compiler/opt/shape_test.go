package opt

import (
	"strings"
	"testing"

	"github.com/gotile/gotile/internal/abi"
	"github.com/gotile/gotile/internal/ir"
)

// outline lists the codes in r, with regions in braces.
func outline(r *ir.Region) string {
	var words []string
	for _, op := range r.Ops {
		word := op.Code.String()
		for _, inner := range op.Regions {
			word += "{" + outline(inner) + "}"
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

type sketch struct{ *ir.Builder }

func (s sketch) i64(n int) *ir.Value { return s.Int(ir.I64, n) }
func (s sketch) use(v *ir.Value)     { s.Op(ir.Print, abi.PrintSite{}, []*ir.Value{v}) }
func (s sketch) id(axis int) *ir.Value {
	return s.Value(ir.BlockID, axis, ir.Scalar(ir.I64))
}

// count builds "for i := range n { body }" the long way, with a Block for continue to leave.
func (s sketch) count(n *ir.Value, body func(i *ir.Value, next *ir.Op)) {
	loop := s.Op(ir.Loop, nil, []*ir.Value{s.i64(0), n})
	s.In(loop.AddRegion(), func() {
		i, n := s.AddParam(s.Region, n.Type), s.AddParam(s.Region, n.Type)
		s.If(s.Lt(i, n), func() []*ir.Value {
			next := s.Op(ir.Block, nil, nil)
			s.In(next.AddRegion(), func() { body(i, next); s.Exit(next) })
			return nil
		}, func() []*ir.Value { s.Exit(loop); return nil })
		s.Continue(loop, s.Add(i, s.i64(1)), n)
	})
}

func TestShapes(t *testing.T) {
	for name, c := range map[string]struct {
		build  func(sketch)
		passes []func(*ir.Func) bool
		want   string
	}{
		"a loop is flat, and continue is an If": {
			func(s sketch) {
				s.count(s.id(0), func(i *ir.Value, next *ir.Op) {
					s.When(s.Eq(i, s.i64(3)), func() { s.Exit(next) })
					s.use(i)
				})
			},
			nil, "blockid loop{lt if{exit}{exit} eq if{exit}{print exit} add continue} exit",
		},
		"an index below the loop's bound needs no check, and invariants leave": {
			func(s sketch) {
				n := s.id(0)
				s.count(n, func(i *ir.Value, _ *ir.Op) {
					s.Op(ir.Check, abi.FaultSite{}, []*ir.Value{s.Lt(s.Convert(ir.U64, i), s.Convert(ir.U64, n))})
					s.use(s.Mul(n, n))
				})
			},
			[]func(*ir.Func) bool{Prove, Hoist}, "blockid mul loop{lt if{exit}{exit} print add continue} exit",
		},
		"early returns become Selects": {
			func(s sketch) {
				x, call := s.id(0), s.Op(ir.Block, nil, nil, ir.Scalar(ir.I64))
				s.In(call.AddRegion(), func() {
					s.When(s.Eq(x, s.i64(1)), func() { s.Exit(call, s.i64(7)) })
					s.When(s.Eq(x, s.i64(2)), func() { s.Exit(call, s.i64(9)) })
					s.Exit(call, x)
				})
				s.use(call.Result())
			},
			[]func(*ir.Func) bool{Selects}, "blockid eq eq select select print exit",
		},
		"only a product that is not rounded fuses": {
			func(s sketch) {
				x := s.Convert(ir.F32, s.id(0))
				s.use(s.Add(s.Mul(x, x), s.Value(ir.Round, nil, x.Type, s.Mul(x, s.Float(ir.F32, 3)))))
			},
			[]func(*ir.Func) bool{Fuse, DropMarks}, "blockid convert mul fma print exit",
		},
		"a natural divides by a shift": {
			func(s sketch) { s.use(s.Div(s.id(0), s.i64(8))) },
			[]func(*ir.Func) bool{Narrow, Divide}, "blockid convert shr convert print exit",
		},
		"masks share their difference": {
			func(s sketch) {
				x, y := s.Mul(s.id(0), s.i64(128)), s.id(1)
				for i := range 4 {
					s.use(s.Lt(s.Add(x, s.i64(i+1)), y))
				}
			},
			[]func(*ir.Func) bool{Masks}, "blockid mul blockid sub min max convert lt print lt print lt print lt print exit",
		},
	} {
		s := sketch{ir.NewBuilder(ir.NewFunc(name, nil))}
		c.build(s)
		s.Exit(nil)
		Simplify(s.Func)
		for _, pass := range append(c.passes, Simplify, CSE, DCE) {
			pass(s.Func)
		}
		if got := outline(s.Body); got != c.want {
			t.Errorf("%s: got\n%s, want\n%s", name, got, c.want)
		}
	}
}
