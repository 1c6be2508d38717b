// Package generate writes random kernels as Go source.
//
// Each has exactly one right outcome, which native Go gives:
//   - A block writes only its own part of an array, and a thread only its own cell between
//     two barriers. Blocks meet only in atomics that commute, and in a Join.
//   - Floats are summed or fused only if they are small integers; all other products are rounded explicitly.
//   - Approximate functions get a few known arguments, and their results are rounded far from any tie.
//   - At most one place can fault, in one thread of one block.
//
// Most methods of generator return a piece of source. They pick among weighted forms
// (choice.go) and use what is in scope (scope.go), and fields of the kernel are added as
// they are first needed (arguments.go). The other files each make one part of the language;
// body, below, is where to start. Scalars reach memory through a checksum, h.
package generate

import (
	"go/format"
	"regexp"
	"strings"
)

// Kernel is a generated kernel type.
type Kernel struct {
	Source string // a Go file
	Nodes  []Node // all that can be pruned, parents first
}

type generator struct {
	chooser
	scope
	root          Node
	pruned, nodes []Node
	kernel        string // its name
	names         int    // made so far

	// What kind of kernel this is.
	rowLength                int    // if not 0, it works on rows of this length
	pieces                   []int  // the lengths of the tiles that hold such a row
	favourites               [2]typ // of elements
	blocks                   int
	tileWeight, threadWeight int  // of such statements, among the others
	odd                      bool // many of its extents are not powers of two
	multiplies               bool // it is built around a loop of products
	tuned                    bool // and keeps mostly to what the fastest paths need
	streamlined              bool // and even to what lets warpgroups take turns
	paired                   bool // and neighbours share their loads
	direct                   bool // and its products need nothing from threads
	risky                    bool // a statement that may fault is still to be placed

	arguments map[string]*variable
	sizes     map[string]shape // of the buffers of outputs
	fields    string           // of the kernel's struct
	setup     string           // the body of Make

	declarations string // of other types, and their methods
}

// New generates the kernel of a seed, without the pruned nodes, as type name of package pkg.
func New(pkg, name string, seed uint64, pruned ...Node) Kernel {
	g := &generator{kernel: name, root: Node(seed).child(0), pruned: pruned, arguments: map[string]*variable{}, sizes: map[string]shape{}, blocks: 1}
	body := g.nodeAt(g.root, nil, g.body)
	code := g.declarations + f(`type %[1]s struct {
			kit.Launch
			%[2]s}

		func (k *%[1]s) Make(m kit.Memory) {
			%[3]s}

		func (k *%[1]s) Run(b tile.Block) {
			%[4]s}

		func init() { Cases = append(Cases, new(%[1]s)) }
		`, name, g.fields, g.setup, body)
	source, err := format.Source([]byte(f("package %s\n\n%s\n%s", pkg, imports(code), code)))
	if err != nil {
		panic(f("seed %d: %v in\n%s", seed, err, code))
	}
	return Kernel{string(source), g.nodes[1:]}
}

var qualifier = regexp.MustCompile(`\b(fmt|math|bits|mathf)\.`)

func imports(code string) string {
	paths := map[string]string{"fmt": "fmt", "math": "math", "bits": "math/bits"}
	var standard, own strings.Builder
	for _, match := range qualifier.FindAllStringSubmatch(code, -1) { // gofmt drops the duplicates
		if path, ok := paths[match[1]]; ok {
			standard.WriteString(f("%q\n", path))
		} else {
			own.WriteString(`"github.com/gotile/gotile/mathf"` + "\n")
		}
	}
	return f("import (\n%s\n%s%q\n%q\n)\n", &standard, &own, "github.com/gotile/gotile/internal/fuzz/kit", "github.com/gotile/gotile/tile")
}

// body makes the body of Run. The checksum is stored at each return.
func (g *generator) body() string {
	g.favourites = [2]typ{pick(g, elements...), pick(g, elements...)}
	g.odd = g.oneIn(2)
	switch n := g.IntN(100); {
	case n < 37:
		g.multiplies, g.tuned = true, !g.oneIn(5)
		g.streamlined = g.tuned && g.IntN(5) < 3
		g.paired = g.streamlined && !g.oneIn(5)
		g.direct = g.paired && g.IntN(5) < 2
	case n < 49:
		g.pickPieces()
	}
	grid := g.node(text("1, 1, 1"), g.grid)
	g.risky = g.oneIn(4 + when(g.paired, 12))
	g.setup = f("k.Blocks = [3]int{%s}\n", grid) + g.hints()
	g.field("Sums", "tile.Array[int]", f("kit.Random[int](m, 0, %d)", g.blocks))
	g.leave = text("k.Sums.Set(h, block)\nreturn\n")
	return g.nested(func() string {
		g.bind(variable{name: "block", typ: "int", small: true})
		g.bind(variable{name: pick(g, "b.ID(0)", "b.ID(0)", "b.ID(1)", "b.Count(0)"), typ: "int", small: true})
		code := "block, h := b.ID(0)+b.Count(0)*(b.ID(1)+b.Count(1)*b.ID(2)), 0\n"
		if g.rowLength > 0 {
			return code + g.optional(g.rowProgram) + "k.Sums.Set(h, block)\n"
		}
		code += g.choose(
			form{32, func() string { return g.statements(5) }},
			form{24, func() string { g.tileWeight = 30; return g.statements(3) + g.optional(g.storeTile) }},
			form{17, func() string { g.threadWeight = 4; return g.statements(1) + g.optional(g.threadCode) + g.statements(1) }},
			form{10, func() string {
				g.tileWeight, g.threadWeight = 20, 10
				return g.optional(g.declareShared) + g.statements(4)
			}},
			form{when(g.multiplies, 1e6), func() string {
				g.tileWeight, g.threadWeight = 12, 2
				return g.sometimes(4, g.statement) + g.optional(g.productLoop) + g.sometimes(4, g.statement)
			}},
		)
		code += g.observeFrom(2) + g.sometimes(8, g.approximateStatement) + g.sometimes(10, g.narrowAdd) + g.sometimes(5, g.sweep)
		code += g.sometimes(10, g.methods) + g.sometimes(25, g.longLoop)
		code += g.sometimes(5, func() string { return g.join(grid, code) })
		return code + "k.Sums.Set(h, block)\n"
	})
}

// grid picks the counts of blocks.
func (g *generator) grid() string {
	n := pick(g, [3]int{1, 1, 1}, [3]int{1, 1, 1}, [3]int{2, 1, 1}, [3]int{3, 1, 1}, [3]int{2, 2, 1}, [3]int{1, 3, 1}, [3]int{1, 1, 2})
	if g.oneIn(16) || g.tuned && g.oneIn(3) {
		n = pick(g, [3]int{4, 1, 1}, [3]int{7, 1, 1}, [3]int{3, 2, 1}, [3]int{2, 3, 1})
	}
	if g.oneIn(30) { // more than a band
		n = pick(g, [3]int{11, 1, 1}, [3]int{9, 2, 1})
	}
	if g.rowLength > 0 {
		n = [3]int{pick(g, 1, 1, 2), 1, 1}
	}
	g.blocks = n[0] * n[1] * n[2]
	return f("%d, %d, %d", n[0], n[1], n[2])
}

// hints makes the statements of Make that set hints.
func (g *generator) hints() (code string) {
	hint := func(odds int, name string, values ...string) {
		code += g.sometimes(odds, func() string { return f("k.Hint.%s = %s\n", name, pick(g, values...)) })
	}
	switch {
	case g.rowLength > 0:
		hint(2, "Warps", "8", "16", "16", "32", "64", "64", "64", "64", "128")
	case g.multiplies:
		hint(3+when(g.tuned, 3), "Warps", pick(g, "1", "2", "4"), "4", "4", "8", "8", "8", "12", "16")
	default:
		hint(3, "Warps", "1", "1", "2", "2", "4", "4", "4", "8", "8", "8", "16", "64")
	}
	hint(3, "Stages", "1", "2", "2", "3", "3", "4", "6")
	hint(10-when(g.rowLength > 0, 6), "Occupancy", "1", "2", "3", "4")
	if g.paired {
		hint(1, "Cluster", "[3]int{2, 1, 1}", "[3]int{2, 1, 1}", "[3]int{4, 1, 1}", "[3]int{2, 2, 1}")
	} else {
		hint(8, "Cluster", "[3]int{2, 1, 1}", "[3]int{4, 1, 1}", "[3]int{1, 2, 1}")
	}
	if !g.risky {
		hint(10-when(g.paired, pick(g, 9, 9, 8)), "Unchecked", "true") // a check of the block's number would part neighbours
	}
	hint(4, "Prefetch", "true")
	hint(8, "Registers", "24", "96", "136", "176", "208", "232", "256")
	hint(10, "Producer", "tile.On", "tile.On", "tile.Off")
	if g.multiplies {
		hint(4, "Defer", "tile.On", "tile.On", "tile.Off")
		hint(4, "Overlap", "true")
		hint(4, "PingPong", "tile.On", "tile.On", "tile.Off")
	}
	return code
}
