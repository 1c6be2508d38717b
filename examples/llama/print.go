package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/gotile/gotile/examples/llama/chat"
)

// A language is how prompts and answers are written.
type language interface {
	Prompt(arg string) ([]int, error)
	// show returns what a token adds to its answer.
	show(token int, last bool) string
	// between parts two answers.
	between() string
}

type text struct {
	*chat.Format
	ends []int
}

func (t text) show(token int, _ bool) string {
	if slices.Contains(t.ends, token) {
		return ""
	}
	return t.Piece(token)
}

func (text) between() string { return "\n---\n\n" }

// tokenIDs are parted by spaces. A list as Python prints it will do too.
type tokenIDs struct{}

func (tokenIDs) Prompt(arg string) (ids []int, err error) {
	for word := range strings.FieldsFuncSeq(arg, func(c rune) bool { return unicode.IsSpace(c) || strings.ContainsRune("[,]", c) }) {
		id, err := strconv.Atoi(word)
		if err != nil {
			return nil, fmt.Errorf("%q is no token id", word)
		}
		ids = append(ids, id)
	}
	return ids, nil
}

func (tokenIDs) show(token int, last bool) string {
	if last {
		return strconv.Itoa(token)
	}
	return strconv.Itoa(token) + " "
}

func (tokenIDs) between() string { return "" }

// printer streams answers in order. It holds each one back until those before it have ended.
type printer struct {
	out      io.Writer
	language language
	held     []string
	ended    []bool
	current  int
	err      error
}

func newPrinter(out io.Writer, l language, answers int) *printer {
	return &printer{out: out, language: l, held: make([]string, answers), ended: make([]bool, answers)}
}

func (p *printer) emit(answer, token int, last bool) {
	p.held[answer] += p.language.show(token, last)
	if p.ended[answer] = last; last {
		p.held[answer] += "\n"
		if answer+1 < len(p.held) {
			p.held[answer] += p.language.between()
		}
	}
	for ; p.current < len(p.held); p.current++ {
		_, err := io.WriteString(p.out, p.held[p.current])
		if p.held[p.current], p.err = "", cmp.Or(p.err, err); !p.ended[p.current] {
			break
		}
	}
}
