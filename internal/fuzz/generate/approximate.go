package generate

// An approximate function's last bits differ between devices. It is given one of a few arguments,
// and its result is rounded to a grid on which none of them comes near a tie.
const (
	leastArgument = 0.625
	argumentCount = 4 // a power of two; they are 1 apart
	gridSteps     = 11
)

var approximations = []string{
	"Rsqrt", "Exp", "Exp2", "Log", "Log2", "Log1p", "Sin", "Cos", "Tanh", "Erf",
	"FastExp2", "FastLog2", "FastRcp", "FastRsqrt", "FastTanh",
}

// approximate makes an int from an approximate function, whose argument the int n selects.
func (g *generator) approximate(n string) string {
	return f("int(mathf.RoundToEven(mathf.%s(float32(%s&%d)+%v) * %d))", pick(g, approximations...), n, argumentCount-1, leastArgument, gridSteps)
}

// approximateStatement uses approximate functions on scalars, or on each element of a tile.
func (g *generator) approximateStatement() string {
	if g.oneIn(2) {
		return f("h = h*31 + %s - 64*%s\n", g.approximate("h"), g.approximate(g.value("int", 2)))
	}
	s := g.shape()
	return g.store("int", s, anyValues, f("tile.Map(%s, func(n int) int { return %s - 64*%s })", g.tile("int", s, anyValues, 1), g.approximate("n"), g.approximate("(n>>1)")))
}
