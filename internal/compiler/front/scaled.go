package front

import (
	"slices"

	"github.com/gotile/gotile/internal/ir"
)

// These are what the kernel side of package tile needs for pairs and scales.
func init() {
	decode := func(i int) intrinsic {
		return func(c *compiler, in *invocation) value { return c.Convert(ir.F32, in.scalar(i)) }
	}
	define("tile", map[string]intrinsic{
		"lowValue": decode(0), "E8M0.Float32": decode(self), "scaledMMA": (*compiler).scaledMMA,
		"mustBeEven": func(c *compiler, in *invocation) value {
			if n := in.constant(0, "an extent"); n%2 != 0 {
				c.fail("Pack needs an even extent on its axis, and this is %d; use a tile that is one longer", n)
			}
			return nil
		},
	})
}

func (c *compiler) scaledMMA(in *invocation) value {
	in.name = "ScaledMMA"
	tiles := mapped([]int{0, 1, 2, 3, 4}, func(i int) *ir.Value { return in.tile(i).leaves[0] })
	a, aScales, b, bScales, acc := tiles[0], tiles[1], tiles[2], tiles[3], tiles[4]
	shapes := mapped(tiles, func(v *ir.Value) []int { return v.Type.Shape() })
	block, fits := aScales.Kind().Block(), !slices.ContainsFunc(shapes, func(s []int) bool { return len(s) != 2 })
	if fits {
		shapes[0][1] *= a.Kind().Elements()
		shapes[2][0] *= b.Kind().Elements()
		m, n, blocks := shapes[4][0], shapes[4][1], shapes[1][1]
		fits = slices.EqualFunc(shapes, [][]int{{m, blocks * block}, {m, blocks}, {blocks * block, n}, {blocks, n}, {m, n}}, slices.Equal)
	}
	if !fits {
		c.fail("ScaledMMA needs shapes [M K], [M K/%d], [K N], [K/%[1]d N] and [M N], and with pairs unpacked got %v; cut the operands to match, or transpose with T()", block, shapes)
	}
	c.checkedShape(shapes[0])
	c.checkedShape(shapes[2])
	return &tileValue{[]*ir.Value{c.Value(ir.MMA, nil, acc.Type, a, b, acc, aScales, bScales)}}
}
