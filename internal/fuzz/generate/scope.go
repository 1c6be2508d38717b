package generate

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A place is a level of the language.
type place int

const (
	inBlock  place = iota
	inThread       // the body of Threads
	inPure         // a function with no effects, such as Map's
)

// scope is what the code being generated may use.
type scope struct {
	place  place
	vars   []*variable
	frozen int // vars[:frozen] are captured, and may only be read
	loops  []*loop
	depth  int           // of nested statements
	leave  func() string // makes a return statement, where one is allowed
	target *variable     // in thread code, the view whose cells the threads now write, one each
}

type class int

const (
	scalarClass class = iota
	viewClass         // of rank 2
	tileClass         // of rank 2
	funcClass         // a closure with effects and one parameter
)

// A variable is a name or path that code can use.
type variable struct {
	name     string
	class    class
	typ      typ
	shape    shape
	mutable  bool   // it may be assigned; of a view, its elements
	small    bool   // an int near zero, or a tile or view whose sums and products are exact
	buffer   string // of a view or a cell; different buffers do not overlap
	key      Node
	large    bool // a view with room for the tiles of a product
	declared bool // Go wants it used
}

// nested runs body in a copy of the scope.
func (g *generator) nested(body func() string) string {
	defer func(outer scope) { g.scope = outer }(g.scope)
	g.vars, g.loops = slices.Clip(g.vars), slices.Clip(g.loops)
	first := len(g.vars)
	code := body()
	for _, v := range g.vars[first:] {
		if v.declared && !regexp.MustCompile(f(`(\(|= )%[1]s\b|\b%[1]s[.()]`, v.name)).MatchString(code) {
			code += "_ = " + v.name + "\n"
		}
	}
	return code
}

// function starts the body of a function literal that writes no captured variable.
func (g *generator) function(p place) {
	g.place, g.frozen, g.loops, g.leave = p, len(g.vars), nil, nil
}

func (g *generator) name(prefix string) string {
	g.names++
	return fmt.Sprint(prefix, g.names)
}

// bind brings v into scope, with the parts of a struct or array.
func (g *generator) bind(v variable) *variable {
	g.children++
	v.key = g.at.child(g.children)
	g.vars = append(g.vars, &v)
	if v.class == scalarClass && v.typ == pair {
		g.bind(variable{name: v.name + ".Key", typ: "int8", mutable: v.mutable, buffer: v.buffer})
		g.bind(variable{name: v.name + ".Value", typ: "float32", mutable: v.mutable, buffer: v.buffer})
	}
	return &v
}

// declare makes the statement that gives a new variable its value.
func (g *generator) declare(v variable, value string) (*variable, string) {
	v.name, v.declared = g.name([]string{"v", "a", "x", "f"}[v.class]), true
	return g.bind(v), v.name + " := " + value + "\n"
}

// find picks a variable that suits, or nil. The choice survives the pruning of any other.
func (g *generator) find(class class, suits func(*variable) bool) (best *variable) {
	salt := g.Uint64()
	for _, v := range g.vars {
		if v.class == class && suits(v) && (class != scalarClass || g.readable(v)) && (best == nil || v.key.child(salt) > best.key.child(salt)) {
			best = v
		}
	}
	return best
}

// readable reports whether no other thread may be writing v.
func (g *generator) readable(v *variable) bool { return g.target == nil || v.buffer != g.target.buffer }

func (g *generator) assignable(v *variable) bool {
	return v.mutable && slices.Index(g.vars, v) >= g.frozen
}

// A typ is a Go type of plain data.
type typ string

const (
	pair typ = "kit.Pair"
	quad typ = "[4]int32"
	f16  typ = "tile.F16"
	bf16 typ = "tile.BF16"
	tf32 typ = "tile.TF32"
	e4m3 typ = "tile.E4M3"
	e5m2 typ = "tile.E5M2"
)

var (
	integers = []typ{"int", "int", "int", "int", "int32", "int32", "int8", "int16", "int64", "uint", "uint8", "uint16", "uint32", "uint64"}
	scalars  = slices.Concat(integers, []typ{"float32", "float32", "float64", "bool", pair, quad})
	elements = []typ{"int32", "int32", "int32", "float32", "float32", "int", "uint8", "int16", "float64", f16, bf16, "bool", pair}
)

// elementType keeps a kernel to few types, so that its accesses often meet in one array.
func (g *generator) elementType() typ {
	return pick(g, g.favourites[0], g.favourites[0], g.favourites[1])
}

func (t typ) isInteger() bool { return strings.Contains(string(t), "int") && t != quad }
func (t typ) isSigned() bool  { return strings.HasPrefix(string(t), "int") }
func (t typ) isFloat() bool   { return strings.HasPrefix(string(t), "float") }
func (t typ) isNarrow() bool  { return strings.HasPrefix(string(t), "tile.") }
func (t typ) rounds() bool    { return t.isFloat() || t.isNarrow() }
func (t typ) isNumber() bool  { return t.isInteger() || t.rounds() }
func (t typ) isElement() bool { return slices.Contains(elements, t) }

// bits is the width of an integer or float.
func (t typ) bits() int {
	n := 64
	fmt.Sscan(strings.TrimLeft(string(t), "uintfloa"), &n)
	return n
}

// title is t as part of an identifier.
func (t typ) title() string {
	name := string(t)[strings.IndexByte(string(t), '.')+1:]
	return strings.ToUpper(name[:1]) + name[1:]
}

// f formats code, indexing its operands as %[1]v where it needs one twice.
var f = fmt.Sprintf
