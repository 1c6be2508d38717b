package ir

import (
	"fmt"
	"iter"
	"path"
	"strings"

	"github.com/gotile/gotile/internal/abi"
	"github.com/gotile/gotile/internal/signature"
)

var codeNames = map[Code]string{
	Add: "add", Sub: "sub", Mul: "mul", Div: "div", Rem: "rem", Min: "min", Max: "max", And: "and",
	Or: "or", Xor: "xor", Not: "not", Neg: "neg", Shl: "shl", Shr: "shr", Eq: "eq", Ne: "ne", Lt: "lt",
	Le: "le", Select: "select", FMA: "fma", Round: "round", Convert: "convert", Bitcast: "bitcast",
	Assume: "assume", Block: "block", If: "if", Loop: "loop", Exit: "exit", Continue: "continue",
	Abort: "abort", Check: "check", BlockID: "blockid", BlockCount: "blockcount", Arg: "arg",
	Element: "element", Shared: "shared", Local: "local", Table: "table", Print: "print", Offset: "offset", Load: "load",
	Store: "store", Atomic: "atomic", Threads: "threads", Sync: "sync", SyncWarp: "syncwarp",
	Ballot: "ballot", Shuffle: "shuffle", Splat: "splat", Iota: "iota", Map: "map", Reduce: "reduce",
	Scan: "scan", Sort: "sort", Reshape: "reshape", Broadcast: "broadcast", Permute: "permute",
	Extract: "extract", Concat: "concat", Item: "item", MMA: "mma", TileLoad: "tileload",
	TileStore: "tilestore", TileAdd: "tileadd", Gather: "gather", Scatter: "scatter",
	ScatterAdd: "scatteradd", Asm: "asm", Pack: "pack", Unpack: "unpack", Bank: "bank", Get: "get",
	Set: "set", Scheduled: "scheduled",
}

func (c Code) String() string { return codeNames[c] }

func (v *Value) String() string {
	if v == nil {
		return "<nil>"
	}
	switch k := v.Kind(); {
	case !v.IsConst():
		return fmt.Sprintf("v%d", v.ID)
	case k == Bool:
		return fmt.Sprint(v.Bits != 0)
	case k.IsSigned():
		return fmt.Sprintf("%v(%d)", k, v.Int())
	case k.IsFloat() || k.IsNarrow():
		return fmt.Sprintf("%v(%g)", k, v.Float())
	}
	return fmt.Sprintf("%v(%d)", v.Kind(), v.Bits)
}

// String prints the kernel, an Op a line.
func (f *Func) String() string {
	p := printer{labels: map[*Op]int{}}
	fmt.Fprintf(&p, "func %s", f.Name)
	p.region(f.Body, "")
	return p.String() + "\n"
}

// Lines prints r after a title, and gives each line with the Op that it starts, if any.
func (r *Region) Lines(title string) iter.Seq2[string, *Op] {
	p := printer{labels: map[*Op]int{}, starts: map[int]*Op{}}
	p.WriteString(title)
	p.region(r, "")
	return func(yield func(string, *Op) bool) {
		at := 0
		for line := range strings.SplitSeq(p.String(), "\n") {
			if !yield(line, p.starts[at]) {
				return
			}
			at += len(line) + 1
		}
	}
}

// String prints op without its regions.
func (op *Op) String() string {
	p := printer{labels: map[*Op]int{}}
	p.head(op)
	return p.String()
}

type printer struct {
	strings.Builder
	labels map[*Op]int
	starts map[int]*Op // by offset in the text; nil unless wanted
}

func (p *printer) region(r *Region, indent string) {
	if len(r.Params) > 0 {
		fmt.Fprintf(p, " (%s)", declarations(r.Params))
	}
	p.WriteString(" {\n")
	for _, op := range r.Ops {
		if p.starts != nil {
			p.starts[p.Len()] = op
		}
		p.WriteString(indent + "  ")
		if len(op.Regions) > 0 {
			p.labels[op] = len(p.labels) + 1
		}
		p.head(op)
		for _, inner := range op.Regions {
			p.region(inner, indent+"  ")
		}
		if op.Pos.IsValid() && len(op.Regions) == 0 {
			fmt.Fprintf(p, "  // %s:%d", path.Base(op.Pos.Filename), op.Pos.Line)
		}
		p.WriteString("\n")
	}
	p.WriteString(indent + "}")
}

func (p *printer) head(op *Op) {
	if len(op.Results) > 0 {
		p.WriteString(declarations(op.Results) + " = ")
	}
	p.WriteString(op.Code.String())
	if n := p.labels[op]; n > 0 {
		fmt.Fprintf(p, "#%d", n)
	}
	if op.Target != nil {
		fmt.Fprintf(p, " %v#%d", op.Target.Code, p.labels[op.Target])
	}
	for i, v := range op.Args {
		if i > 0 {
			p.WriteString(",")
		}
		p.WriteString(" " + v.String())
	}
	switch attr := op.Attr.(type) {
	case nil:
	case *signature.Layout:
		if attr != nil {
			fmt.Fprintf(p, " {%s}", attr.Name)
		}
	case *placement:
		fmt.Fprintf(p, " {%s %v}", attr.array.Name, attr.axes)
	case abi.FaultSite:
		fmt.Fprintf(p, " {%q}", attr.Format)
	case string:
		fmt.Fprintf(p, " {%d bytes}", len(attr))
	case Assembly:
		fmt.Fprintf(p, " {%q %s}", attr.Text, [...]string{Pure: "pure", Reads: "reads", Writes: "writes"}[attr.Effect])
	default:
		fmt.Fprintf(p, " {%s}", strings.Trim(fmt.Sprintf("%+v", attr), "&{}"))
	}
}

func declarations(values []*Value) string {
	parts := make([]string, len(values))
	for i, v := range values {
		parts[i] = fmt.Sprintf("%v %v", v, v.Type)
	}
	return strings.Join(parts, ", ")
}
