package opt

import (
	"fmt"
	"testing"

	"github.com/gotile/gotile/internal/abi"
	"github.com/gotile/gotile/internal/ir"
)

// BenchmarkPasses should take the same time a step at each size.
func BenchmarkPasses(b *testing.B) {
	steps := map[string]func(s sketch, x *ir.Value, i int, call *ir.Op) *ir.Value{
		"returns": func(s sketch, x *ir.Value, i int, call *ir.Op) *ir.Value {
			s.When(s.Eq(x, s.i64(i)), func() { s.Exit(call, s.Mul(x, x)) })
			return s.Xor(x, s.Shr(x, 3))
		},
		"checks": func(s sketch, x *ir.Value, i int, _ *ir.Op) *ir.Value {
			s.Op(ir.Check, abi.FaultSite{}, []*ir.Value{s.Lt(x, s.id(1))})
			return s.Max(s.Min(s.Add(x, s.i64(i)), s.id(2)), x)
		},
		"conjunction": func(s sketch, x *ir.Value, i int, _ *ir.Op) *ir.Value {
			all := s.Lt(s.Add(s.id(0), s.i64(i)), s.id(1))
			if x.Is(ir.Convert) {
				all = s.And(x.Def.Args[0], all)
			}
			return s.Convert(ir.I64, all)
		},
		"accesses": func(s sketch, x *ir.Value, i int, _ *ir.Op) *ir.Value {
			index := s.Add(s.id(0), s.i64(i))
			s.Op(ir.Check, abi.FaultSite{}, []*ir.Value{s.Lt(index, s.id(1))})
			ptr := s.Value(ir.Offset, nil, ir.Scalar(ir.Ptr), s.Value(ir.Arg, nil, ir.Scalar(ir.Ptr), s.i64(8)), s.Mul(index, s.i64(8)))
			return s.Add(x, s.Value(ir.Load, nil, x.Type, ptr))
		},
		"loops": func(s sketch, x *ir.Value, _ int, _ *ir.Op) *ir.Value {
			s.count(x, func(i *ir.Value, _ *ir.Op) { s.use(s.Div(i, x)) })
			return s.Add(x, s.id(1))
		},
	}
	for name, step := range steps {
		for _, n := range []int{2000, 16000} {
			b.Run(fmt.Sprint(name, n), func(b *testing.B) {
				for b.Loop() {
					s := sketch{ir.NewBuilder(ir.NewFunc(name, nil))}
					x := s.Value(ir.Arg, nil, ir.Scalar(ir.I64), s.i64(0))
					threads := s.Op(ir.Threads, nil, []*ir.Value{x})
					s.Region = threads.AddRegion()
					s.AddParam(s.Region, x.Type)
					call := s.Op(ir.Block, nil, nil, x.Type)
					s.In(call.AddRegion(), func() {
						for i := range n {
							x = step(s, x, i, call)
						}
						s.Exit(call, x)
					})
					s.use(call.Result())
					s.Exit(threads)
					s.Region = s.Body
					s.Exit(nil)
					for _, pass := range []func(*ir.Func) bool{Simplify, CSE, Selects, Prove, Hoist, Unroll, Checks, Prove, Simplify, Widen, DCE, Masks, Narrow, Divide} {
						pass(s.Func)
					}
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/step")
			})
		}
	}
}
