package front

import (
	"go/token"
	"go/types"
	"slices"

	"github.com/gotile/gotile/internal/ir"
)

// Sizes of arrays, in numbers, that stay out of memory.
const (
	maxInSelects   = 32  // though it is indexed at run time
	maxInRegisters = 256 // if unrolling makes its indices constants
)

// A variable is made each time that a declaration is evaluated.
type variable struct {
	id    int // younger variables have greater ids
	name  string
	typ   types.Type
	value value     // at this point of the program
	addr  *ir.Value // where it lives instead, if it holds a large array that is indexed at run time
	site  site
	trace site

	shared bool // by all blocks, so that it must not be written
	accesses
}

var anyType = types.NewInterfaceType(nil, nil).Complete()

func (c *compiler) newVariable(t types.Type, pos token.Pos, x value) *variable {
	v := &variable{id: len(c.variables), typ: t, value: x, site: c.site.at(pos), trace: c.trace.at(pos)}
	c.variables = append(c.variables, v)
	if _, wanted := c.latest[v.trace]; wanted {
		c.latest[v.trace] = v
	}
	if c.inMemory[v.site] && c.layoutOf(t).plain && x != nil {
		c.moveToMemory(v)
	}
	return v
}

// temporary returns a pointer to a new variable that has no name.
func (c *compiler) temporary(t types.Type, pos token.Pos, x value) *pointer {
	return &pointer{variable: c.newVariable(t, pos, x)}
}

// declare gives obj a new variable.
func (c *compiler) declare(obj *types.Var, x value) *variable {
	v := c.newVariable(c.frame.concrete(obj.Type()), obj.Pos(), x)
	v.name = obj.Name()
	c.frame.variables[obj] = &pointer{variable: v}
	return v
}

func (c *compiler) allocate(s *scope, t types.Type) (addr *ir.Value) {
	c.atStartOf(s, func() { addr = c.Value(ir.Local, (c.sizeOf(t)+7)&^7, ir.Scalar(ir.Ptr)) })
	return addr
}

func (c *compiler) moveToMemory(v *variable) {
	if v.value == poison {
		return
	}
	v.addr = c.allocate(c.scope, v.typ)
	c.note("a %s is indexed at run time, so it lives in local memory and not in registers", typeName(v.typ))
	if v.value != c.zero(v.typ) {
		c.storeAt(v.addr, v.typ, v.value)
		return
	}
	loop := c.Op(ir.Loop, nil, []*ir.Value{c.int(0)})
	c.In(loop.AddRegion(), func() {
		offset := c.AddParam(c.Region, ir.Scalar(ir.I64))
		c.When(c.Le(c.int(c.sizeOf(v.typ)), offset), func() { c.Exit(loop) })
		c.Op(ir.Store, nil, []*ir.Value{c.offset(v.addr, offset), c.Const(ir.U64, 0)})
		c.Continue(loop, c.Add(offset, c.int(8)))
	})
}

// read returns the part of v at the end of path.
func (c *compiler) read(v *variable, path path) value {
	c.prepare(v, path, false)
	if v.addr != nil {
		return c.loadAt(c.follow(v.addr, v.typ, path))
	}
	return c.pick(v.value, v.typ, path)
}

// write changes the part of v at the end of path.
func (c *compiler) write(v *variable, path path, x value) {
	switch {
	case v.shared:
		c.fail("kernel code may not write through a pointer to the kernel or its arguments, which all blocks share; copy the value to a local variable, or write to a tile.Array")
	case v.id < c.scope.firstVariable && c.scope.kind == threadCode:
		c.fail("a Threads body may not write the captured variable %s, which all threads share; write to a tile.Shared array, or declare it in the body", v.name)
	case v.id < c.scope.firstVariable:
		c.mustAllowEffects("writing the captured variable " + v.name)
	}
	c.noteWrite(v, path)
	c.prepare(v, path, true)
	if v.addr != nil {
		addr, t := c.follow(v.addr, v.typ, path)
		c.storeAt(addr, t, x)
		return
	}
	c.set(v, c.replace(v.value, path, x))
}

// prepare considers each run-time index in path: unrolling a loop may make it a
// constant, and otherwise a large array is better off in memory.
func (c *compiler) prepare(v *variable, path path, writing bool) {
	t, x := v.typ, v.value
	for _, s := range path {
		if v.addr != nil || x == poison {
			return
		}
		_, inRecord := x.(*unread)
		if inRecord && !writing {
			return
		}
		if l := c.layoutOf(t); !s.index.IsConst() && !l.plain {
			c.wantConstant(s.index, oughtToUnroll)
		} else if !s.index.IsConst() && (l.scalars <= maxInRegisters || isConstant(x)) {
			c.wantConstant(s.index, shouldUnroll)
		}
		if !s.index.IsConst() && c.isLarge(t) && !c.inMemory[v.site] && c.layoutOf(v.typ).plain && (writing || !isConstant(x)) {
			// This evaluation will be thrown away, so v need not be copied.
			c.inMemory[v.site], c.stale = true, true
			v.addr = c.allocate(c.scope, v.typ)
		}
		t = s.typeIn(t)
		if a, ok := x.(*aggregate); ok {
			x = a.items[s.index.Bits]
		}
	}
}

// pick returns the part of x, of type t, at the end of path.
func (c *compiler) pick(x value, t types.Type, path path) value {
	if len(path) == 0 {
		return x
	}
	if u, ok := x.(*unread); ok {
		offset, part := c.distance(t, path)
		return c.readData(part, u.plus(c.Builder, offset))
	}
	s, items := path[0], c.items(x)
	if s.index.IsConst() {
		return c.pick(items[s.index.Bits], s.typeIn(t), path[1:])
	}
	if c.isLarge(t) && isConstant(x) {
		return c.loadAt(c.follow(c.table(x.(*aggregate), t), t, path))
	}
	c.work(len(items))
	result := c.pick(items[len(items)-1], elemOf(t), path[1:])
	for i, item := range slices.Backward(items[:len(items)-1]) {
		result = c.choose(c.Eq(s.index, c.int(i)), c.pick(item, elemOf(t), path[1:]), result)
	}
	return result
}

// table returns the address of a copy of a constant array, made once.
func (c *compiler) table(a *aggregate, t types.Type) *ir.Value {
	if c.tables[a] == nil {
		kernel := c.scope.outermost()
		c.tables[a] = c.allocate(kernel, t)
		c.atStartOf(kernel, func() { c.storeAt(c.tables[a], t, a) })
	}
	return c.tables[a]
}

// replace returns whole with x at the end of path.
func (c *compiler) replace(whole value, path path, x value) value {
	if len(path) == 0 {
		return x
	}
	if _, ok := whole.(*unread); ok {
		c.readEagerly()
	}
	s, items := path[0], slices.Clone(c.items(whole))
	c.work(len(items) / 64)
	if s.index.IsConst() {
		items[s.index.Bits] = c.replace(items[s.index.Bits], path[1:], x)
		return &aggregate{items}
	}
	for i, item := range items {
		items[i] = c.choose(c.Eq(s.index, c.int(i)), c.replace(item, path[1:], x), item)
	}
	return &aggregate{items}
}
