package ptx

import (
	"math"
	"net/url"
	"strconv"
	"strings"
)

// Parse reads a module.
func Parse(text string) (*Module, error) { return parse(text, (*parser).module) }

// ParseBlock reads declarations and statements with no braces around them, as
// in inline assembly, where "$0" is an ordinary Name.
func ParseBlock(text string) (*Block, error) {
	return parse(text, func(p *parser) *Block { return p.block("") })
}

func parse[T any](text string, read func(*parser) *T) (result *T, err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case *syntaxError:
			err = r
		default:
			panic(r)
		}
	}()
	p := &parser{scanner: scanner{rest: text, line: 1}}
	p.next()
	return read(p), nil
}

type parser struct {
	scanner
	loc     Loc
	depth   int
	inEntry bool // and not in inline assembly, whose labels are renamed
}

const maxDepth = 100

func (p *parser) module() *Module {
	m := new(Module)
	for p.token != "" {
		switch {
		case p.accept(".version"):
			m.Version = p.next()
		case p.accept(".target"):
			m.Target = string(p.name())
		case p.accept(".address_size"):
			p.expect("64")
		case p.accept(".file"):
			p.expect(strconv.Itoa(len(m.Files) + 1))
			m.Files = append(m.Files, p.quoted())
		case p.accept(".visible"):
		case p.accept(".entry"):
			m.Entries = append(m.Entries, p.entry())
		default:
			m.Vars = append(m.Vars, p.variable())
			p.expect(";")
		}
	}
	return m
}

// quoted reads a string, and undoes the printer's escapes.
func (p *parser) quoted() string {
	if !strings.HasPrefix(p.token, `"`) {
		p.unexpected("a string")
	}
	text := strings.Trim(p.next(), `"`)
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

func (p *parser) entry() *Entry {
	e := &Entry{Name: string(p.name())}
	p.expect("(")
	p.list(")", func() { e.Params = append(e.Params, p.variable()) })
	for !p.accept("{") {
		d := Directive{Name: p.dotted()}
		for p.atNumber() {
			d.Values = append(d.Values, p.count())
			p.accept(",")
		}
		e.Directives = append(e.Directives, d)
	}
	p.loc, p.inEntry = Loc{}, true
	e.Body = *p.block("}")
	return e
}

// list reads items with commas between them, and the closing token.
func (p *parser) list(end string, item func()) {
	if p.token != end {
		item()
		for p.accept(",") {
			item()
		}
	}
	p.expect(end)
}

func (p *parser) variable() Var {
	v := Var{Extern: p.accept(".extern")}
	if !isSpace(p.token) {
		p.unexpected("a declaration")
	}
	v.Space = p.dotted()
	if p.accept(".align") {
		v.Align = p.count()
	}
	v.Type = p.dotted()
	if v.Space == "param" && p.accept(".ptr") { // a hint about what it points to, which is dropped
		p.accept(".global")
		p.expect(".align")
		p.count()
	}
	v.Name = string(p.name())
	if p.accept("[") {
		if !v.Extern {
			v.Len = p.count()
		}
		p.expect("]")
		if p.accept("=") {
			v.Init = p.vector()
		}
	}
	return v
}

func isSpace(token string) bool {
	return token == ".param" || token == ".shared" || token == ".local" || token == ".global"
}

func (p *parser) block(end string) *Block {
	p.depth++
	if p.depth > maxDepth {
		p.fail("blocks nest more than %d deep", maxDepth)
	}
	b := new(Block)
	for !p.accept(end) {
		switch {
		case p.accept("{"):
			b.Stmts = append(b.Stmts, p.block("}"))
		case p.accept(".loc"):
			p.loc = Loc{p.count(), p.count(), p.count()}
		case p.accept(".pragma"):
			b.Stmts = append(b.Stmts, Pragma(p.quoted()))
			p.expect(";")
		case p.inEntry && p.accept(".branchtargets"):
			var table BranchTargets
			p.list(";", func() { table = append(table, p.name()) })
			b.Stmts = append(b.Stmts, table)
		case p.accept(".reg"):
			typ := p.dotted()
			p.list(";", func() { b.Regs = append(b.Regs, p.regs(typ)) })
		case isSpace(p.token):
			b.Vars = append(b.Vars, p.variable())
			p.expect(";")
		default:
			b.Stmts = append(b.Stmts, p.statement())
		}
	}
	p.depth--
	return b
}

func (p *parser) regs(typ string) Regs {
	r := Regs{Type: typ, Name: string(p.name())}
	if p.accept("<") {
		r.Count = p.count()
		p.expect(">")
	}
	return r
}

func (p *parser) statement() Stmt {
	in := &Instr{Loc: p.loc, Line: p.line}
	if p.accept("@") {
		if p.accept("!") {
			in.Guard = Not(p.name())
		} else {
			in.Guard = p.name()
		}
	}
	if !p.atName() {
		p.unexpected("an instruction")
	}
	in.Op = p.next()
	if in.Guard == nil && p.accept(":") {
		return Label(in.Op)
	}
	args := make([]Operand, 0, 8) // on the stack, so that in.Args is allocated once
	p.list(";", func() { args = append(args, p.operand()) })
	in.Args = append(in.Args, args...)
	return in
}

func (p *parser) operand() Operand {
	switch {
	case p.token == "{":
		return p.vector()
	case p.accept("["):
		return p.address()
	case p.accept("!"):
		return Not(p.name())
	}
	o := p.scalar()
	if first, ok := o.(Name); ok && p.accept("|") {
		return Pair{first, p.name()}
	}
	return o
}

func (p *parser) vector() (v Vector) {
	p.expect("{")
	p.list("}", func() { v = append(v, p.scalar()) })
	return v
}

func (p *parser) address() (a Address) {
	if p.atName() {
		a.Base = p.name()
	}
	if a.Base == "" || p.accept("+") {
		offset, ok := p.scalar().(Int)
		if !ok {
			p.fail("an offset must be an integer")
		}
		a.Offset = int64(offset)
	}
	if p.accept(",") {
		a.Coords = p.vector()
	}
	p.expect("]")
	return a
}

func (p *parser) scalar() Operand {
	if p.atName() {
		return p.name()
	}
	sign := 1
	if p.accept("-") {
		sign = -1
	}
	o := number(p.token, sign)
	if o == nil {
		p.unexpected("an operand")
	}
	p.next()
	return o
}

// number returns nil if text is no constant.
func number(text string, sign int) Operand {
	if text == "" || !isDigit(text[0]) {
		return nil
	}
	if len(text) > 2 && sign > 0 {
		prefix, digits := strings.ToLower(text[:2]), text[2:]
		isSingle, isDouble := prefix == "0f" && len(digits) == 8, prefix == "0d" && len(digits) == 16
		if isSingle || isDouble {
			bits, err := strconv.ParseUint(digits, 16, 64)
			if err != nil {
				return nil
			} else if isSingle {
				return F32(bits)
			}
			return F64(bits)
		}
	}
	if n, err := strconv.ParseUint(strings.TrimSuffix(text, "U"), 0, 64); err == nil {
		return Int(sign) * Int(n)
	}
	if f, err := strconv.ParseFloat(text, 64); err == nil && strings.ContainsAny(text, ".eE") {
		return F64(math.Float64bits(float64(sign) * f))
	}
	return nil
}

func (p *parser) name() Name {
	if !p.atName() {
		p.unexpected("a name")
	}
	return Name(p.next())
}

func (p *parser) dotted() string {
	if len(p.token) < 2 || p.token[0] != '.' {
		p.unexpected("a word that starts with a dot")
	}
	return p.next()[1:]
}

func (p *parser) count() int {
	n, err := strconv.ParseUint(p.token, 10, 31)
	if err != nil {
		p.unexpected("a count")
	}
	p.next()
	return int(n)
}
