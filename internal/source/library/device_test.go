package library_test

import (
	"cmp"
	"embed"
	"math"
	"math/bits"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/mathf"
	"github.com/gotile/gotile/tile"
)

//go:embed *_test.go
var files embed.FS

func init() { gotile.Register(files) }

type miss struct {
	Error float64
	X, Y  float32
}

// sweep measures a function of mathf. Each thread takes some of Listed, and then
// its share of Count bit patterns that lie Step apart.
type sweep struct {
	Name        string `tile:"const"`
	Listed      tile.Array[[2]float32]
	Count, Step int
	Worst       tile.Array[miss] // [block, thread]
}

func (k sweep) Grid() tile.Grid { return tile.Blocks(k.Worst.Dim(0)) }

func (k sweep) Run(b tile.Block) {
	b.Threads(k.Worst.Dim(1), func(t tile.Thread) {
		var worst miss
		for i := b.ID(0)*t.Count() + t.ID() - k.Listed.Len(); i < k.Count; i += k.Worst.Len() {
			m := k.input(i)
			if k.Name == "Pow" {
				m.Error = ulps(mathf.Pow(m.X, m.Y), math.Pow(float64(m.X), float64(m.Y)))
			} else {
				got, want := evaluate(k.Name, m.X)
				m.Error = errorOf(k.Name, m.X, got, want)
			}
			if m.Error > worst.Error || math.IsNaN(m.Error) {
				worst = m
			}
		}
		k.Worst.Set(worst, b.ID(0), t.ID())
	})
}

func (k sweep) input(i int) (m miss) {
	switch {
	case i < 0:
		listed := k.Listed.At(^i)
		m.X, m.Y = listed[0], listed[1]
	case k.Name == "Pow":
		random := tile.Random(1, uint64(i))
		m.X, m.Y = powInput(random[0], random[1])
	default:
		m.X = math.Float32frombits(uint32(i * k.Step))
	}
	return m
}

// On a GPU this takes every float32. Run it with -v to see the greatest errors.
func TestMathfBounds(t *testing.T) {
	var singles, pairs [][2]float32
	for i, x := range edges {
		singles = append(singles, [2]float32{x})
		for j := 0; j < len(edges) && i%3 == 0; j += 3 {
			pairs = append(pairs, [2]float32{x, edges[j]})
		}
	}
	gotiletest.Run(t, func(t *testing.T, dev *gotile.Device) {
		k := sweep{Count: 1024, Step: 4194301, Worst: gotiletest.New[miss](t, dev, 2, 64)}
		if strings.Contains(t.Name(), "/cuda") {
			k = sweep{Count: 1 << 32, Step: 1, Worst: gotiletest.New[miss](t, dev, 2048, 256)}
		}
		if strings.HasSuffix(t.Name(), "/cuda:sm_80") { // the same instructions on the same card
			k.Count, k.Step = 1<<24, 257
		}
		measure := func(name string, bound float64, listed [][2]float32) {
			k.Name, k.Listed = name, gotiletest.FromSlice(t, dev, listed)
			if err := dev.Run(k); err != nil {
				t.Errorf("%s: %v", name, err)
				return
			}
			var worst miss
			for _, m := range gotiletest.ToSlice(t, k.Worst) {
				if m.Error > worst.Error || math.IsNaN(m.Error) {
					worst = m
				}
			}
			report(t, name, worst.Error, bound, []float32{worst.X, worst.Y})
		}
		for _, f := range bounds {
			measure(f.name, f.bound, singles)
		}
		measure("Pow", powBound, pairs)
	})
}

// table computes Out[i] = compute(Name, In[i]) in a tile.
type table struct {
	Name string `tile:"const"`
	In   tile.Array[[2]float64]
	Out  tile.Array[[8]float64]
}

func (k table) Grid() tile.Grid { return k.In.Tiled(32).Grid() }

func (k table) Run(b tile.Block) {
	in := k.In.Tiled(32).Load(b.ID(0))
	k.Out.Tiled(32).Store(tile.Map(in, func(v [2]float64) [8]float64 { return compute(k.Name, v[0], v[1]) }), b.ID(0))
}

func compute(name string, x, y float64) [8]float64 {
	n, u, v := tile.Convert[int](min(max(y, -9), 9)), math.Float64bits(x), math.Float64bits(y)
	low := func(a uint64) float64 { return float64(uint32(a ^ a>>32)) }
	switch name {
	case "exponentials":
		return [8]float64{math.Exp(x), math.Exp2(x), math.Expm1(x), math.Sinh(x), math.Cosh(x), math.Tanh(x), math.Pow(x, y), math.Pow10(n)}
	case "logarithms":
		return [8]float64{math.Log(x), math.Log2(x), math.Log10(x), math.Log1p(x), math.Asinh(x), math.Acosh(x), math.Atanh(x), math.Cbrt(x)}
	case "angles":
		return [8]float64{math.Sin(x), math.Cos(x), math.Tan(x), math.Asin(x), math.Acos(x), math.Atan(x), math.Atan2(x, y), math.Hypot(x, y)}
	case "special":
		lgamma, sign := math.Lgamma(x)
		return [8]float64{math.Erf(x), math.Erfc(x), math.Erfinv(x), math.Erfcinv(x), math.Gamma(x), lgamma, float64(sign), math.Sqrt(x)}
	case "Bessel":
		return [8]float64{math.J0(x), math.J1(math.Abs(x)), math.Jn(2*n, x), math.Yn(n, x)}
	case "exact rounding":
		whole, part := math.Modf(x)
		return [8]float64{math.Floor(x), math.Ceil(x), math.Round(x), math.RoundToEven(x), whole, part, math.Mod(x, y), math.Remainder(x, y)}
	case "exact parts":
		frac, exp := math.Frexp(x)
		return [8]float64{frac, float64(exp), math.Ldexp(x, 120*n), math.Logb(x), math.Nextafter(x, y), math.Max(x, y), math.Dim(x, y), math.FMA(x, y, 1)}
	case "exact counts":
		return [8]float64{float64(bits.Len64(u >> (n & 63))), float64(bits.TrailingZeros64(u)), float64(bits.OnesCount64(u)), float64(bits.Len16(uint16(u))),
			float64(bits.OnesCount8(uint8(u))), float64(bits.Reverse32(uint32(u))), low(bits.RotateLeft64(bits.ReverseBytes64(u), n)), float64(cmp.Compare(x, y))}
	}
	hi, lo := bits.Mul64(u, v)
	sum, carry := bits.Add64(hi, lo, 1)
	quo, rem := bits.Div64(hi, lo^1, v|1)
	return [8]float64{low(hi), low(sum), low(carry), low(quo), low(rem), float64(tile.Random(u, v)[3]), float64(tile.CeilDiv(int(u)>>40, n|1)), cmp.Or(x, y)}
}

// The algorithms are tested natively. This shows that they come through the compiler.
func TestLibraryInKernels(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var in [][2]float64
	for _, x := range special {
		in = append(in, [2]float64{x, special[random.IntN(len(special))]}, [2]float64{random.NormFloat64() * 3, random.NormFloat64() * 3})
	}
	gotiletest.Run(t, func(t *testing.T, dev *gotile.Device) {
		k := table{In: gotiletest.FromSlice(t, dev, in), Out: gotiletest.New[[8]float64](t, dev, len(in))}
		for _, k.Name = range []string{"exponentials", "logarithms", "angles", "special", "Bessel", "exact rounding", "exact parts", "exact counts", "exact products"} {
			if err := dev.Run(k); err != nil {
				t.Errorf("%s: %v", k.Name, err)
				continue
			}
			for i, got := range gotiletest.ToSlice(t, k.Out) {
				for j, want := range compute(k.Name, in[i][0], in[i][1]) {
					if !same(got[j], want) && (strings.HasPrefix(k.Name, "exact") || !near(got[j], want, 1e-11)) {
						t.Errorf("%s, item %d, of %v: got %v, want %v", k.Name, j, in[i], got[j], want)
					}
				}
			}
		}
	})
}
