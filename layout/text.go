package layout

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Parse reads shape:stride, as in "(2,(1,6)):(1,(6,2))". White space may stand between the parts.
func Parse(text string) (Layout, error) {
	t, err := parse(text)
	if err != nil {
		return Layout{}, fmt.Errorf("layout: cannot parse %.80q: %w", text, err)
	}
	return t.layout(), nil
}

// MustParse is Parse, and panics on an error.
func MustParse(text string) Layout {
	l, err := Parse(text)
	if err != nil {
		panic(err.Error())
	}
	return l
}

func parse(text string) (tree, error) {
	p := parser{text: text}
	shape, err := p.nest(0, "an extent of at least 1", 1)
	if err != nil {
		return unit, err
	}
	if !p.accept(':') {
		return unit, p.want(`":" and the strides`)
	}
	strides, err := p.nest(0, "a stride of at least 0", 0)
	if err != nil {
		return unit, err
	}
	if p.skipSpace(); p.at < len(text) {
		return unit, p.want("the end")
	}
	if !shape.setStrides(strides) {
		return unit, errors.New("the shape and the strides must nest alike")
	}
	return shape, shape.check()
}

// setStrides takes t's strides from the extents of another tree.
func (t *tree) setStrides(from tree) bool {
	if len(t.tuple) != len(from.tuple) {
		return false
	}
	t.stride = from.extent
	for i := range t.tuple {
		if !t.tuple[i].setStrides(from.tuple[i]) {
			return false
		}
	}
	return true
}

type parser struct {
	text string
	at   int
}

func (p *parser) skipSpace() { p.at = len(p.text) - len(strings.TrimLeft(p.text[p.at:], " \t\r\n")) }

func (p *parser) accept(c byte) bool {
	p.skipSpace()
	if p.at == len(p.text) || p.text[p.at] != c {
		return false
	}
	p.at++
	return true
}

func (p *parser) want(what string) error { return fmt.Errorf("want %s at byte %d", what, p.at) }

// nest reads an integer or a tuple, into extents.
func (p *parser) nest(depth int, what string, least int) (t tree, err error) {
	if !p.accept('(') {
		digits := len(p.text) - p.at - len(strings.TrimLeft(p.text[p.at:], "0123456789"))
		t.extent, err = strconv.Atoi(p.text[p.at : p.at+digits])
		if errors.Is(err, strconv.ErrRange) {
			return t, errTooLarge
		}
		if err != nil || t.extent < least {
			return t, p.want(what)
		}
		p.at += digits
		return t, nil
	}
	if depth == maxDepth {
		return t, errTooDeep
	}
	for more := true; more; more = p.accept(',') {
		mode, err := p.nest(depth+1, what, least)
		if err != nil {
			return t, err
		}
		t.tuple = append(t.tuple, mode)
	}
	if !p.accept(')') {
		return t, p.want(`"," or ")"`)
	}
	return t, nil
}

// String returns the text that Parse reads, with no spaces.
func (l Layout) String() string { return l.tree().String() }

func (t tree) String() string {
	text := t.appendText(nil, func(l leaf) int { return l.extent })
	return string(t.appendText(append(text, ':'), func(l leaf) int { return l.stride }))
}

func (t tree) appendText(text []byte, part func(leaf) int) []byte {
	if t.tuple == nil {
		return strconv.AppendInt(text, int64(part(t.leaf)), 10)
	}
	separator := byte('(')
	for _, mode := range t.tuple {
		text, separator = mode.appendText(append(text, separator), part), ','
	}
	return append(text, ')')
}
