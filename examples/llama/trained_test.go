package main

import (
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gotile/gotile/examples/llama/chat"
	"github.com/gotile/gotile/gotiletest"
)

// recorded is what testdata/record.py had from Transformers.
type recorded struct {
	Texts []struct {
		Text string
		IDs  []int
	}
	Answers []answer
}

// answer is the greedy one in float32.
type answer struct {
	Question, Text string
	Prompt, Tokens []int
	Some           [][]int     // for each step: the three likeliest tokens, and a few others
	Logits         [][]float64 // of those
	BF16Error      float64     // the RMS error of those in Transformers' own bf16
}

// check holds the logits to an RMS error. A token may differ only where the recorded logits are as close as such errors.
func (a answer) check(t *testing.T, tokens []int, logits []float32, tolerance float64) {
	vocabulary, squares, count := len(logits)/len(tokens), 0.0, 0.0
	for i, want := range a.Tokens {
		for j, token := range a.Some[i] {
			squares, count = squares+math.Pow(float64(logits[i*vocabulary+token])-a.Logits[i][j], 2), count+1
		}
		if tokens[i] != want {
			if j := slices.Index(a.Some[i], tokens[i]); j < 0 || a.Logits[i][0]-a.Logits[i][j] > tolerance {
				t.Errorf("%q: got %v, want %v", a.Question, tokens, a.Tokens)
			}
			break
		}
	}
	if e := math.Sqrt(squares / count); !(e <= tolerance) {
		t.Errorf("%q: the logits' RMS error is %.2g, above %g", a.Question, e, tolerance)
	} else {
		t.Logf("%q: the RMS error of %v logits is %.2g", a.Question, count, e)
	}
}

func TestTrainedModel(t *testing.T) {
	if os.Getenv("GOTILE_TEST_DOWNLOAD") == "" {
		t.Skipf("set GOTILE_TEST_DOWNLOAD=1 to fetch %s", defaultModel)
	}
	var want recorded
	if err := readJSON("testdata/smollm2.json", &want); err != nil {
		t.Fatal(err)
	}
	folder := must(find(defaultModel, io.Discard))
	format, cpu := must(chat.Open(folder)), gotiletest.Open(t, "cpu")
	for _, c := range want.Texts {
		if got := format.Encode(c.Text); !slices.Equal(got, c.IDs) {
			t.Errorf("%q: got %v, want %v", c.Text, got, c.IDs)
		}
	}

	r := request{chunk: 2048, keepLogits: true}
	for _, a := range want.Answers {
		prompt := must(format.Prompt(a.Question))
		if !slices.Equal(prompt, a.Prompt) {
			t.Fatalf("%q: got the prompt %v, want %v", a.Question, prompt, a.Prompt)
		}
		r.prompts, r.tokens = append(r.prompts, prompt), max(r.tokens, len(a.Tokens))
	}
	narrow := must(generate(cpu, folder, r))
	r.wide = true
	wide := must(generate(cpu, folder, r))
	for i, a := range want.Answers {
		a.check(t, narrow.tokens[i], narrow.logits[i], 2*a.BF16Error)
		a.check(t, wide.tokens[i], wide.logits[i], 2e-4) // the record has four decimals
	}

	t.Setenv("GOTILE_DEVICE", "cpu")
	var got strings.Builder
	if err := run([]string{"-float32", "-n", strconv.Itoa(r.tokens), want.Answers[0].Question, want.Answers[1].Question}, &got, io.Discard); err != nil ||
		got.String() != want.Answers[0].Text+"\n\n---\n\n"+want.Answers[1].Text+"\n" {
		t.Errorf("got %q, %v; want %q and %q", &got, err, want.Answers[0].Text, want.Answers[1].Text)
	}
}
