package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

type instructionSet struct {
	name   string
	lanes  int
	vector func() VecVirtual
}

var avx2, avx512 = instructionSet{"AVX2", 8, YMM}, instructionSet{"AVX512", 16, ZMM}

// noTerms returns sums that are -0.
func (set instructionSet) noTerms(rows, columns int) (sums [][]VecVirtual) {
	zero := repeated(1 << 31)
	for i := range rows {
		sums = append(sums, nil)
		for range columns {
			v := set.vector()
			VBROADCASTSS(zero.AsX(), v)
			sums[i] = append(sums[i], v)
		}
	}
	return sums
}

func outer(set instructionSet, rows, vectors int) {
	routine(fmt.Sprintf("outer%dx%d%s", rows, vectors*set.lanes, set.name), "func(out, acc, a, b matrix, depth int)", func() {
		bytes := 4 * set.lanes
		// The lines of acc and out arrive while the terms are summed.
		for _, m := range []string{"acc", "out"} {
			lines := rowsFrom(field(m, "data"), field(m, "down"), rows)
			for i := range rows {
				for offset := 0; offset < vectors*bytes; offset += 64 {
					PREFETCHT0(lines.row(i).Offset(offset))
				}
			}
		}
		sums := set.noTerms(rows, vectors)
		a, aStep := rowsFrom(field("a", "data"), field("a", "down"), rows), field("a", "across")
		b, bStep := field("b", "data"), field("b", "down")
		loop("term", param("depth"), 1, func() {
			ys := make([]VecVirtual, vectors)
			for j := range ys {
				ys[j] = set.vector()
				VMOVUPS(Mem{Base: b, Disp: j * bytes}, ys[j])
			}
			for i := range rows {
				x := set.vector()
				VBROADCASTSS(a.row(i), x)
				for j, y := range ys {
					VFMADD231PS(y, x, sums[i][j])
				}
			}
			a.advance(aStep)
			ADDQ(bStep, b)
		})
		acc, out := rowsFrom(field("acc", "data"), field("acc", "down"), rows), rowsFrom(field("out", "data"), field("out", "down"), rows)
		for i := range rows {
			for j, sum := range sums[i] {
				VADDPS(acc.row(i).Offset(j*bytes), sum, sum)
				VMOVUPS(sum, out.row(i).Offset(j*bytes))
			}
		}
	})
}

// dot takes four columns of b at a time, and meanwhile fetches four that come later.
func dot(f format, rows int) {
	routine(fmt.Sprintf("dot%d%sAVX2", rows, f.name), "func(out, a, b matrix, columns, depth int)", func() {
		out, first, across := field("out", "data"), field("b", "data"), field("b", "across")
		loop("columns", param("columns"), 4, func() {
			sums := avx2.noTerms(rows, 4)
			a, b := rowsFrom(field("a", "data"), field("a", "down"), rows), rowsFrom(copyOf(first), across, 4)
			LEAQ(Mem{Base: first, Index: across, Scale: 4}, first)
			ahead := GP64() // far enough for memory's latency, where rows are short. L2 can wait for more lines than L1.
			LEAQ(Mem{Base: first, Index: across, Scale: 8}, ahead)
			next := rowsFrom(ahead, across, 4)
			loop("terms", param("depth"), 8, func() {
				xs := make([]VecVirtual, rows)
				for i := range xs {
					xs[i] = YMM()
					VMOVUPS(a.row(i), xs[i])
				}
				for j := range 4 {
					y := YMM()
					f.load(b.row(j), y)
					PREFETCHT1(next.row(j))
					for i, x := range xs {
						VFMADD231PS(y, x, sums[i][j])
					}
				}
				a.advance(U8(32))
				b.advance(U8(8 * f.size))
				next.advance(U8(8 * f.size))
			})
			results := rowsFrom(out, field("out", "down"), rows)
			for i, s := range sums {
				total := XMM()
				VHADDPS(s[1], s[0], s[0])
				VHADDPS(s[3], s[2], s[2])
				VHADDPS(s[2], s[0], s[0])
				VEXTRACTF128(U8(1), s[0], total)
				VADDPS(s[0].AsX(), total, total)
				VADDPS(results.row(i), total, total)
				VMOVUPS(total, results.row(i))
			}
			ADDQ(U8(16), out)
		})
	})
}
