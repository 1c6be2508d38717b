package main

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/gotile/gotile/gotiletest"
)

func TestEveryRowIsRight(t *testing.T) {
	b := bench{dev: gotiletest.Open(t, "cpu"), random: rand.New(rand.NewPCG(1, 2)), rounds: 1, shrink: 32}
	var printed strings.Builder
	if err := b.print(&printed, regexp.MustCompile("")); err != nil {
		t.Fatal(err)
	} else if rows := strings.Count(printed.String(), " ms |"); rows != len(table) {
		t.Errorf("got %d of %d rows:\n%s", rows, len(table), &printed)
	}
}
