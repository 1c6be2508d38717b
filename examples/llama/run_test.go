package main

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/ops"
	"github.com/gotile/gotile/tensorfile"
)

// writes keeps each write apart.
type writes []string

func (w *writes) Write(p []byte) (int, error) {
	if len(p) > 0 {
		*w = append(*w, string(p))
	}
	return len(p), nil
}

func TestAnswersStreamInOrder(t *testing.T) {
	var got writes
	p := newPrinter(&got, tokenIDs{}, 3)
	p.emit(0, 1, false)
	p.emit(1, 2, true)
	p.emit(2, 3, false)
	p.emit(0, 4, true)
	p.emit(2, 5, true)
	if want := (writes{"1 ", "4\n", "2\n", "3 ", "5\n"}); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheCommandLine(t *testing.T) {
	t.Setenv("HF_HUB_OFFLINE", "1")
	r, dev := small(), must(gotile.Default())
	folder, logits := writeModel[float32](t, &r, 1), filepath.Join(t.TempDir(), "logits.npy")
	want := must(generate(dev, folder, request{Sampling: ops.Sampling{Temperature: 2, TopK: 5, TopP: 0.9, Seed: 7}, prompts: [][]int{{1, 2, 3}, {4}}, tokens: 6, chunk: 8}))
	var got strings.Builder
	flags := append(strings.Fields("-ids -n 6 -temperature 2 -top-k 5 -top-p 0.9 -seed 7 -repeat 1"), "-logits", logits, "-model", folder)
	if err := run(append(flags, "[1, 2, 3]", "4"), &got, io.Discard); err != nil ||
		got.String() != strings.NewReplacer("[[", "", "] [", "\n", "]]", "\n").Replace(fmt.Sprint(want.tokens)) {
		t.Fatalf("got %q, %v; want %v", &got, err, want.tokens)
	}
	if a := must(tensorfile.LoadNPY[float32](dev, logits)); a.Dim(0) != 12 || a.Dim(1) != r.vocabulary {
		t.Errorf("the logits are %d by %d", a.Dim(0), a.Dim(1))
	}

	for want, args := range map[string][]string{
		"give it as -model":        {folder, "1", "2"},
		"flags go before":          {"Why?", "-n", "3"},
		"-ids needs no tokenizer":  {"-model", folder, "Why?"},
		`"Why?" is no token id`:    {"-model", folder, "-ids", "Why?"},
		"a prompt of 0 tokens":     {"-model", folder, "-ids", "1", ""},
		"must be finite":           {"-model", folder, "-ids", "-temperature", "NaN", "1"},
		"-top-p from 0 to 1":       {"-model", folder, "-ids", "-temperature", "1", "-top-p", "90", "1"},
		"only with a -temperature": {"-model", folder, "-ids", "-top-k", "5", "1"},
		"neither a folder nor":     {"-model", filepath.Join(folder, "gone"), "Why?"},
	} {
		if err := run(args, io.Discard, io.Discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want an error with %q", args, err, want)
		}
	}
}
