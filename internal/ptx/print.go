package ptx

import (
	"fmt"
	"strconv"
	"strings"
)

// String returns the text to give to the driver.
func (m *Module) String() string {
	var p printer
	fmt.Fprintf(&p, ".version %s\n.target %s\n.address_size 64\n\n", m.Version, m.Target)
	for i, file := range m.Files {
		fmt.Fprintf(&p, ".file %d %s\n", i+1, quote(file))
	}
	for _, v := range m.Vars {
		fmt.Fprintf(&p, "%v;\n", v)
	}
	for _, e := range m.Entries {
		p.entry(e)
	}
	return p.String()
}

// String returns the text that ParseBlock takes: what stands between the braces.
func (b *Block) String() string {
	var p printer
	p.block(b, "")
	return p.String()[len("{\n") : p.Len()-len("}\n")]
}

// quote makes a PTX string, with %XX for each byte that could end it or that the assembler refuses.
func quote(text string) string {
	var b strings.Builder
	for _, c := range []byte(text) {
		if c < ' ' || c > '~' || c == '"' || c == '\\' || c == '%' {
			fmt.Fprintf(&b, "%%%02X", c)
		} else {
			b.WriteByte(c)
		}
	}
	return `"` + b.String() + `"`
}

type printer struct {
	strings.Builder
	loc Loc
}

func (p *printer) entry(e *Entry) {
	fmt.Fprintf(p, "\n.visible .entry %s(", e.Name)
	for i, v := range e.Params {
		if i > 0 {
			p.WriteByte(',')
		}
		fmt.Fprintf(p, "\n\t%v", v)
	}
	p.WriteString("\n)\n")
	for _, d := range e.Directives {
		p.WriteString("." + d.Name)
		for i, v := range d.Values {
			if i > 0 {
				p.WriteByte(',')
			}
			fmt.Fprintf(p, " %d", v)
		}
		p.WriteByte('\n')
	}
	p.loc = Loc{}
	p.block(&e.Body, "")
}

func (p *printer) block(b *Block, outer string) {
	indent := outer + "\t"
	p.WriteString(outer + "{\n")
	for _, r := range b.Regs {
		fmt.Fprintf(p, "%s.reg .%s %s", indent, r.Type, r.Name)
		if r.Count > 0 {
			fmt.Fprintf(p, "<%d>", r.Count)
		}
		p.WriteString(";\n")
	}
	for _, v := range b.Vars {
		fmt.Fprintf(p, "%s%v;\n", indent, v)
	}
	for _, s := range b.Stmts {
		switch s := s.(type) {
		case Label:
			p.WriteString(outer + string(s) + ":\n")
		case Pragma:
			fmt.Fprintf(p, "%s.pragma %s;\n", indent, quote(string(s)))
		case BranchTargets:
			fmt.Fprintf(p, "%s.branchtargets %s;\n", indent, list(s))
		case *Block:
			p.block(s, indent)
		case *Instr:
			if s.Loc != p.loc && s.Loc != (Loc{}) {
				p.loc = s.Loc
				fmt.Fprintf(p, "%s.loc %d %d %d\n", indent, s.Loc.File, s.Loc.Line, s.Loc.Column)
			}
			p.WriteString(indent)
			p.instr(s)
			p.WriteByte('\n')
		}
	}
	p.WriteString(outer + "}\n")
}

func (v Var) String() string {
	s := "." + v.Space
	if v.Align > 0 {
		s += " .align " + strconv.Itoa(v.Align)
	}
	s += " ." + v.Type + " " + v.Name
	switch {
	case v.Extern:
		s = ".extern " + s + "[]"
	case v.Len > 0:
		s += "[" + strconv.Itoa(v.Len) + "]"
	}
	if len(v.Init) > 0 {
		s += " = " + Vector(v.Init).String()
	}
	return s
}

func (in *Instr) String() string {
	var p printer
	p.instr(in)
	return p.String()
}

func (p *printer) instr(in *Instr) {
	if in.Guard != nil {
		p.WriteString("@" + in.Guard.String() + " ")
	}
	p.WriteString(in.Op)
	separator := " "
	for _, arg := range in.Args {
		p.WriteString(separator)
		p.WriteString(arg.String())
		separator = ", "
	}
	p.WriteByte(';')
}

func list(operands []Operand) string {
	texts := make([]string, len(operands))
	for i, o := range operands {
		texts[i] = o.String()
	}
	return strings.Join(texts, ", ")
}

func (n Name) String() string   { return string(n) }
func (n Not) String() string    { return "!" + string(n) }
func (f F32) String() string    { return fmt.Sprintf("0f%08X", uint32(f)) }
func (f F64) String() string    { return fmt.Sprintf("0d%016X", uint64(f)) }
func (v Vector) String() string { return "{" + list(v) + "}" }
func (p Pair) String() string   { return string(p[0] + "|" + p[1]) }

func (i Int) String() string {
	if i == -1<<63 { // its magnitude is no signed constant
		return "0x8000000000000000"
	}
	return strconv.FormatInt(int64(i), 10)
}

func (a Address) String() string {
	s := string(a.Base)
	switch {
	case s == "":
		s = Int(a.Offset).String()
	case a.Offset != 0:
		s += "+" + Int(a.Offset).String()
	}
	if len(a.Coords) > 0 {
		s += ", " + a.Coords.String()
	}
	return "[" + s + "]"
}
