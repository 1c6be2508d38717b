package front

import (
	"fmt"
	"slices"

	"github.com/gotile/gotile/internal/ir"
)

// choice is one of several references of unlike forms, chosen at run time.
type choice struct {
	which   *ir.Value
	ids     []int // what which is for each option
	options []value
}

func (ch *choice) parts() []value { return append([]value{ch.which}, ch.options...) }

func (ch *choice) with(parts []value) value { return &choice{scalarOf(parts[0]), ch.ids, parts[1:]} }

func (ch *choice) hasFormOf(v value) bool {
	other, ok := v.(*choice)
	return ok && slices.Equal(ch.ids, other.ids)
}

// asChoice numbers the forms of references across the kernel, so that choices merge without renumbering.
func (c *compiler) asChoice(v value) *choice {
	key := fmt.Sprintf("%T", v)
	switch v := v.(type) {
	case *choice:
		return v
	case *list:
		key += fmt.Sprintf("%p", v.node)
	case *entry:
		key += fmt.Sprintf("%p%s", v.node, v.path.form())
	case *pointer:
		key += fmt.Sprint(v.variable.id, v.variable.trace, v.path.form())
	}
	id, ok := c.targetIDs[key]
	if !ok {
		id = len(c.targetIDs)
		c.targetIDs[key] = id
	}
	return &choice{c.Int(ir.I32, id), []int{id}, []value{v}}
}

// widenChoice returns t as a choice that has room for the options of v.
func (c *compiler) widenChoice(t, v value) value {
	old := c.asChoice(t)
	wide := &choice{old.which, slices.Clone(old.ids), slices.Clone(old.options)}
	for _, id := range c.asChoice(v).ids {
		if !slices.Contains(wide.ids, id) {
			wide.ids, wide.options = append(wide.ids, id), append(wide.options, nil)
		}
	}
	if len(wide.ids) == len(old.ids) {
		return old
	}
	return wide
}

// asChoiceAmong returns v as a choice with the options of t.
func (c *compiler) asChoiceAmong(t *choice, v value) *choice {
	old := c.asChoice(v)
	return &choice{old.which, t.ids, mapped(t.ids, func(id int) value {
		if i := slices.Index(old.ids, id); i >= 0 {
			return old.options[i]
		}
		return nil
	})}
}

// forOptions returns f of whichever option ref is.
func (c *compiler) forOptions(ref value, f func(option value) value) value {
	ch, ok := c.usable(ref).(*choice)
	if !ok {
		return f(ref)
	}
	var from func(i int) value
	from = func(i int) value {
		if i == len(ch.ids)-1 {
			return f(ch.options[i])
		}
		return c.branchValue(c.Eq(ch.which, c.Int(ir.I32, ch.ids[i])),
			func() value { return f(ch.options[i]) }, func() value { return from(i + 1) })
	}
	return from(0)
}
