package alu

import (
	"math"
	"math/big"
	"slices"
)

var floatOps = map[string]func(*Opcode, Type) Op{
	"add": sumOfProduct, "sub": sumOfProduct, "mul": sumOfProduct, "fma": sumOfProduct, "mad": sumOfProduct,
	"div": quotient, "rcp": quotient, "sqrt": squareRoot, "min": extremum, "max": extremum,
	"abs": changeSign, "neg": changeSign, "copysign": copySign,
	"rsqrt": approximate, "ex2": approximate, "lg2": approximate, "sin": approximate, "cos": approximate, "tanh": approximate,
}

// floatMode is how an instruction reads its operands and writes its result.
type floatMode struct {
	Type
	rounding rounding
	ftz      bool // subnormals are flushed to zero
	sat      bool // the result is clamped to [0, 1]
	relu     bool // a negative result becomes zero
}

// takeMode takes .ftz, where the type has it.
func takeMode(o *Opcode, t Type, roundingName string) floatMode {
	t.Require(t.Format.bits >= 16 && t.Format != tf32)
	flushes := t == F32 || t.Format == f16 && o.Name != "cvt" && roundingName != "approx"
	return floatMode{Type: t, rounding: roundings[roundingName], ftz: flushes && o.Name != "tanh" && o.Has("ftz")}
}

func (m *floatMode) plain() bool { return *m == floatMode{Type: m.Type} }

func (m *floatMode) read(b uint64) float64 {
	if m.ftz {
		b = m.Format.flush(b)
	}
	return m.Format.Value(b)
}

func (m *floatMode) write(x float64) uint64 {
	if m.sat && !(x > 0) || m.relu && x <= 0 {
		x = 0
	} else if m.sat {
		x = min(x, 1)
	}
	b := m.Format.round(x, m.rounding)
	if m.ftz {
		b = m.Format.flush(b)
	}
	return b
}

// lift applies f to n operands, or to each half of packed ones.
func (m *floatMode) lift(n int, f func(x, y, z float64) float64) Op {
	one := func(a, b, c uint64) uint64 {
		if n == 1 {
			return m.write(f(m.read(a), 0, 0))
		}
		return m.write(f(m.read(a), m.read(b), m.read(c)))
	}
	op := ternary(m.Type, one)
	if m.Packed {
		op = ternary(m.Type, func(a, b, c uint64) uint64 { return one(a, b, c) | one(a>>16, b>>16, c>>16)<<16 })
	}
	return op.from(op.Operands[:n]...)
}

func single(b uint64) float32 { return math.Float32frombits(uint32(b)) }

func double(b uint64) float64 { return math.Float64frombits(b) }

func singleBits(x float32) uint64 {
	if x != x {
		return 0x7fffffff
	}
	return uint64(math.Float32bits(x))
}

// sumOfProduct is add, sub, mul, fma and mad, each a case of x·y + z.
func sumOfProduct(o *Opcode, t Type) Op {
	fused := o.Name == "fma" || o.Name == "mad"
	rounding := o.Take("rn", "rz", "rm", "rp")
	Require(rounding != "" || !fused, "it needs a rounding")
	t.Require(o.Name != "mad" || !t.IsHalf())
	o.NeedsHopper(t.Format == bf16 && !fused)
	m := takeMode(o, t, rounding)
	Require(t.Format.bits > 16 || m.rounding == nearestEven, "it rounds only to nearest")
	m.sat, m.relu = (t == F32 || t.Format == f16) && o.Has("sat"), fused && t.Format.bits == 16 && o.Has("relu")
	if t == F32 && m.plain() {
		return singleSumOfProduct(o.Name)
	} else if t.Format == f64 && m.plain() {
		return doubleSumOfProduct(o.Name, t)
	}
	fma := func(x, y, z float64) float64 { return stickySum(float64(x*y), z, m.rounding) } // the product is exact
	if t.Format == f64 {
		fma = func(x, y, z float64) float64 { return doubleFMA(x, y, z, m.rounding) }
	}
	switch o.Name {
	case "add":
		return m.lift(2, func(x, y, _ float64) float64 { return fma(x, 1, y) })
	case "sub":
		return m.lift(2, func(x, y, _ float64) float64 { return fma(x, 1, -y) })
	case "mul":
		return m.lift(2, func(x, y, _ float64) float64 { return fma(x, y, math.Copysign(0, x*y)) })
	}
	return m.lift(3, fma)
}

// singlePair is add, sub, mul or fma on the two float32 in each 64 bits.
func singlePair(o *Opcode) Op {
	Require(slices.Contains([]string{"add", "sub", "mul", "fma"}, o.Name) && !o.Has("sat"), "it has no such form for .f32x2")
	o.NeedsSM(100, true)
	half := sumOfProduct(o, F32)
	return lanewise(B64, len(half.Operands), func(d, a, b, c, _ *Vec) {
		var x, y, z Vec
		for i := range d {
			x[i], y[i], z[i] = a[i]>>32, b[i]>>32, c[i]>>32
		}
		half.Run(&x, &x, &y, &z, &z)
		half.Run(d, a, b, c, c)
		each(d, func(i int) uint64 { return x[i]<<32 | d[i]&math.MaxUint32 })
	})
}

// singleSumOfProduct is the common case, made quick.
func singleSumOfProduct(name string) Op {
	switch name {
	case "add":
		return lanewise(F32, 2, func(d, a, b, _, _ *Vec) {
			each(d, func(i int) uint64 { return singleBits(single(a[i]) + single(b[i])) })
		})
	case "sub":
		return binary(F32, func(a, b uint64) uint64 { return singleBits(single(a) - single(b)) })
	case "mul":
		return lanewise(F32, 2, func(d, a, b, _, _ *Vec) {
			each(d, func(i int) uint64 { return singleBits(single(a[i]) * single(b[i])) })
		})
	}
	return ternary(F32, func(a, b, c uint64) uint64 {
		product, z := float64(float64(single(a))*float64(single(b))), float64(single(c))
		sum := product + z
		if math.Float64bits(sum)<<36 == 0 { // only then can it be a tie between float32s
			sum = stickySum(product, z, nearestEven)
		}
		return singleBits(float32(sum))
	})
}

func doubleSumOfProduct(name string, t Type) Op {
	switch name {
	case "add":
		return binary(t, func(a, b uint64) uint64 { return math.Float64bits(double(a) + double(b)) })
	case "sub":
		return binary(t, func(a, b uint64) uint64 { return math.Float64bits(double(a) - double(b)) })
	case "mul":
		return binary(t, func(a, b uint64) uint64 { return math.Float64bits(double(a) * double(b)) })
	}
	return ternary(t, func(a, b, c uint64) uint64 { return math.Float64bits(math.FMA(double(a), double(b), double(c))) })
}

func doubleFMA(x, y, z float64, mode rounding) float64 {
	nearest := math.FMA(x, y, z)
	if !finite(x, y, z) {
		return nearest
	}
	if nearest == 0 && mode == down {
		nearest = -math.FMA(-x, y, -z) // opposites cancel to -0
	}
	return redirect(nearest, exactFMA(x, y, z).Cmp(big.NewFloat(nearest)), mode)
}

func finite(x, y, z float64) bool { return x-x == 0 && y-y == 0 && z-z == 0 }

func exactFMA(x, y, z float64) *big.Float {
	const spanOfExponents = 4400
	result := new(big.Float).SetPrec(spanOfExponents)
	return result.Add(result.Mul(big.NewFloat(x), big.NewFloat(y)), big.NewFloat(z))
}

func quotient(o *Opcode, t Type) Op {
	t.Require(t.IsPlain())
	rounding := o.Need("rn", "rz", "rm", "rp", "approx", "full")
	m := takeMode(o, t, rounding)
	if t.Format == f64 && o.Name == "rcp" && rounding == "approx" {
		m.ftz = o.Need("ftz") != ""
	} else {
		Require(len(rounding) == 2 || t == F32 && (o.Name == "div" || rounding == "approx"), "it has no .%s for .%s", rounding, t.Name)
	}
	divide := func(x, y, _ float64) float64 {
		q := x / y
		if t.Format != f64 || m.rounding == nearestEven || !finite(x, y, 0) || y == 0 {
			return q
		}
		return redirect(q, -exactFMA(q, y, -x).Sign()*int(math.Copysign(1, y)), m.rounding)
	}
	if o.Name == "rcp" {
		return m.lift(1, func(x, _, _ float64) float64 { return divide(1, x, 0) })
	}
	return m.lift(2, divide)
}

func squareRoot(o *Opcode, t Type) Op {
	t.Require(t.IsPlain())
	rounding := o.Need("rn", "rz", "rm", "rp", "approx")
	Require(t == F32 || rounding != "approx", "it has no .approx for .%s", t.Name)
	m := takeMode(o, t, rounding)
	return m.lift(1, func(x, _, _ float64) float64 {
		root := math.Sqrt(x)
		if t.Format != f64 || m.rounding == nearestEven || !finite(root, 0, 0) {
			return root
		}
		return redirect(root, -exactFMA(root, root, -x).Sign(), m.rounding)
	})
}

// approximate gives the nearest value, which the hardware's is only close to.
func approximate(o *Opcode, t Type) Op {
	f := map[string]func(float64) float64{
		"ex2": math.Exp2, "lg2": math.Log2, "sin": math.Sin, "cos": math.Cos, "tanh": math.Tanh,
		"rsqrt": func(x float64) float64 { return 1 / math.Sqrt(x) },
	}[o.Name]
	half := t.IsHalf() && (o.Name == "ex2" || o.Name == "tanh")
	t.Require(t == F32 || half || t.Format == f64 && o.Name == "rsqrt")
	o.NeedsHopper(t.Format == bf16)
	m := takeMode(o, t, o.Need("approx"))
	if t.Format == bf16 && o.Name == "ex2" {
		m.ftz = o.Need("ftz") != ""
	} else if t.Format == f64 {
		m.ftz = o.Has("ftz")
	}
	return m.lift(1, func(x, _, _ float64) float64 { return f(x) })
}

func extremum(o *Opcode, t Type) Op {
	m, greatest, nanWins := takeMode(o, t, ""), o.Name == "max", t.Format != f64 && o.Has("NaN")
	pick := func(x, y, _ float64) float64 {
		switch {
		case x != x && !nanWins:
			return y
		case y != y && !nanWins:
			return x
		case greatest:
			return max(x, y)
		}
		return min(x, y)
	}
	op := m.lift(2, pick)
	if t == F32 && m.plain() {
		op = binary(t, func(a, b uint64) uint64 {
			return singleBits(float32(pick(float64(single(a)), float64(single(b)), 0)))
		})
	}
	op.FoldsThird = t == F32
	return op
}

// changeSign goes through the value, since PTX does not promise to keep a NaN's bits.
func changeSign(o *Opcode, t Type) Op {
	m := takeMode(o, t, "")
	if o.Name == "abs" {
		return m.lift(1, func(x, _, _ float64) float64 { return math.Abs(x) })
	}
	return m.lift(1, func(x, _, _ float64) float64 { return -x })
}

func copySign(_ *Opcode, t Type) Op {
	t.Require(t.IsPlain())
	sign := t.Format.signBit()
	return binary(t, func(a, b uint64) uint64 { return a&sign | b&^sign })
}
