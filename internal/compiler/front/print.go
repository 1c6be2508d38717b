package front

import (
	"fmt"
	"go/types"
	"reflect"
	"strings"

	"github.com/gotile/gotile/internal/abi"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/source"
)

func init() { intrinsics["fmt.Printf"] = (*compiler).printf }

var printKinds = map[types.BasicKind]reflect.Kind{
	types.Bool: reflect.Bool, types.String: reflect.String, types.Float32: reflect.Float32, types.Float64: reflect.Float64,
	types.Int: reflect.Int, types.Int8: reflect.Int8, types.Int16: reflect.Int16, types.Int32: reflect.Int32, types.Int64: reflect.Int64,
	types.Uint: reflect.Uint, types.Uint8: reflect.Uint8, types.Uint16: reflect.Uint16, types.Uint32: reflect.Uint32, types.Uint64: reflect.Uint64,
	types.Uintptr: reflect.Uintptr,
}

func (c *compiler) printf(in *invocation) value {
	c.mustAllowEffects("fmt.Printf")
	site := abi.PrintSite{Format: string(in.arg(0).(text))}
	operands := in.rest(1)
	verbs := c.verbs(in, site.Format, len(operands))
	var args []*ir.Value
	for i, operand := range operands {
		b, ok := operand.(*boxed)
		if !ok {
			c.failAt(in.node(1+i), "kernel code cannot print nil; print numbers, bools, constant strings or tiles")
		}
		t, arg := b.typ, abi.PrintArg{}
		switch x := in.given(1+i, b.value).(type) {
		case text:
			arg.Text = string(x)
		case *ir.Value:
			args = append(args, x)
		case *tileValue:
			if elem := typeArguments(t); len(elem) == 1 && opaqueName(t) == "tile" {
				c.mustBeBlockCode("printing a tile")
				t, arg.Tile, arg.Shape, args = elem[0], true, x.shape(), append(args, x.leaves[0])
			}
		}
		c.describeOperand(in, i, t, verbs[i], &arg)
		site.Args = append(site.Args, arg)
	}
	c.Op(ir.Print, site, args)
	unknown := &conflict{problem: "it is a result of fmt.Printf, which prints only after the kernel has run; ignore the results"}
	return tuple(unknown, unknown)
}

// describeOperand refuses an operand that a device would print otherwise than Go does.
func (c *compiler) describeOperand(in *invocation, i int, t types.Type, verbs string, arg *abi.PrintArg) {
	node, k, allowed := in.node(1+i), kindOf(t), "sqxXv"
	switch {
	case isWrapped(t) && tileName(t) != "":
		arg.Kind, arg.Narrow, allowed = reflect.Struct, tileName(t), "beEfFgGxXvs"
	case isWrapped(t) || k == ir.Invalid && !isString(t):
		c.failAt(node, "kernel code cannot print a %s; print numbers, bools, constant strings or tiles of those", typeName(t))
	default:
		arg.Kind = printKinds[t.Underlying().(*types.Basic).Kind()]
		for _, name := range []string{"Format", "Error", "String", "GoString"} {
			if name != "Format" && !strings.ContainsAny(verbs, "sqxXv") {
				continue
			}
			if _, _, lacksSource := source.Select(t, nil, name); lacksSource != nil || types.NewMethodSet(t).Lookup(nil, name) != nil {
				c.failAt(node, "Printf would call the %s method of %s, which a device cannot; convert the value to %s", name, typeName(t), t.Underlying())
			}
		}
		if k.IsInt() {
			allowed = "bcdoOqxXUv*"
		} else if k.IsFloat() {
			allowed = "beEfFgGxXv"
		} else if k == ir.Bool {
			allowed = "tv"
		}
	}
	for _, verb := range verbs {
		if !strings.ContainsRune(allowed, verb) || verb == '*' && arg.Tile {
			c.failAt(node, "kernel code cannot print a %s with %%%c; use %%v", typeName(t), verb)
		}
	}
}

// verbProbe notes the verbs that fmt applies to it.
type verbProbe struct{ verbs *string }

func (p verbProbe) Format(_ fmt.State, verb rune) { *p.verbs += string(verb) }

// verbs returns those that format applies to each of n operands, with * for a width or precision.
func (c *compiler) verbs(in *invocation, format string, n int) []string {
	verbs, probes := make([]string, n), make([]any, n)
	for i := range probes {
		probes[i] = verbProbe{&verbs[i]}
	}
	out := fmt.Sprintf(format, probes...)
	switch {
	case strings.Contains(out, "(MISSING)") || strings.Contains(out, "%!(EXTRA") || strings.Contains(out, "(BADINDEX)") || strings.Contains(out, "%!(NOVERB)"):
		c.failAt(in.node(0), "the format does not match the %d operands; give one for each verb, and write %%%% for a percent sign", n)
	case strings.Contains(out, "verbProbe"):
		c.failAt(in.node(0), "kernel code cannot print with %%T, %%p or %%w; use %%v")
	}
	for i := range verbs {
		if verbs[i] == "" && strings.Contains(out, "%!(BAD") {
			verbs[i] = "*"
		}
	}
	return verbs
}
