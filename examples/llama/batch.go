package main

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/ops"
	"github.com/gotile/gotile/tile"
)

// batch continues all the prompts of a request together.
type batch[T tile.Float] struct {
	request
	dev   *gotile.Device
	model *model[T]
	texts texts
	last  tile.Array[float32] // [prompts, hidden]: what the layers made of each one's last token
	step  *gotile.Graph       // appends a token to each text
}

func newBatch[T tile.Float](dev *gotile.Device, c config, w weights[T], r request) (*batch[T], error) {
	a, n := &arena{dev: dev}, len(r.prompts)
	longest := len(slices.MaxFunc(r.prompts, func(x, y []int) int { return len(x) - len(y) }))
	mostPages := tile.CeilDiv(longest+r.tokens, pageSize)
	b := &batch[T]{
		request: r, dev: dev, last: zeros[float32](a, n, c.Hidden),
		texts: texts{zeros[int](a, n, longest+r.tokens), zeros[int32](a, n), zeros[int32](a, n, mostPages)},
	}
	if a.err != nil {
		return nil, a.err
	}

	// Each text gets only the pages that it can fill.
	table, pages := make([]int32, n*mostPages), 0
	for i, prompt := range r.prompts {
		for j := range tile.CeilDiv(len(prompt)+r.tokens, pageSize) {
			table[i*mostPages+j] = int32(pages)
			pages++
		}
	}
	var err error
	b.model, err = newModel(dev, c, w, b.texts, pages, max(n, min(r.chunk, longest)))
	if err = cmp.Or(err, gotile.Write(b.texts.pages, table)); err != nil {
		return nil, err
	}
	b.step, err = dev.Capture(func(q gotile.Queue) error {
		x, err := b.model.read(q, b.texts, 1)
		return cmp.Or(err, b.model.extend(q, b.texts, x, r.Sampling))
	})
	return b, err
}

func (b *batch[T]) run() (out response, err error) {
	began := time.Now()
	if err := b.prefill(); err != nil {
		return out, err
	}
	out.reading = time.Since(began)
	return out, b.decode(&out)
}

// prefill reads the prompts, a chunk at a time, and picks the first token after each.
func (b *batch[T]) prefill() error {
	for i, prompt := range b.prompts {
		t, length := b.texts.only(i), 0
		x, err := tile.Array[float32]{}, gotile.Write(t.tokens.Slice(1, 0, len(prompt)), prompt)
		for chunk := range slices.Chunk(prompt, b.chunk) {
			length += len(chunk)
			if err = cmp.Or(err, gotile.Write(t.lengths, []int32{int32(length)})); err != nil {
				return err
			}
			x, err = b.model.read(b.dev, t, len(chunk))
		}
		if err = cmp.Or(err, ops.Copy(b.dev, b.last.Index(0, i), x.Index(0, x.Dim(0)-1))); err != nil {
			return err
		}
	}
	return cmp.Or(b.model.extend(b.dev, b.texts, b.last, b.Sampling), b.dev.Sync())
}

// burst is how many steps are queued on a GPU before the host looks at their tokens.
const burst = 32

// decode replays the step until every text has ended.
func (b *batch[T]) decode(out *response) error {
	n, vocabulary := len(b.prompts), b.model.Vocabulary
	out.tokens, out.logits = make([][]int, n), make([][]float32, n)
	ended, began := make([]bool, n), time.Now()
	for picked := 1; ; { // prefill picked the first
		all, err := gotile.ToSlice(b.texts.tokens)
		var logits []float32
		if b.keepLogits && err == nil {
			logits, err = gotile.ToSlice(b.model.logits)
		}
		if err = cmp.Or(err, b.dev.Sync()); err != nil {
			return err
		}
		out.steps, out.decoding = picked-1, time.Since(began)
		for i, prompt := range b.prompts {
			generated := all[i*b.texts.tokens.Dim(1)+len(prompt):]
			for j := len(out.tokens[i]); j < picked && !ended[i]; j++ {
				token := generated[j]
				if token == noToken {
					return fmt.Errorf("after %d generated tokens the logits hold a NaN or an infinity: a weight is not finite, or a value overflows %T", j, *new(T))
				}
				out.tokens[i], ended[i] = append(out.tokens[i], token), slices.Contains(b.model.Ends, token) || j+1 == b.tokens
				if b.keepLogits {
					out.logits[i] = append(out.logits[i], logits[i*vocabulary:][:vocabulary]...)
				}
				if b.emit != nil {
					b.emit(i, token, ended[i])
				}
			}
		}
		if !slices.Contains(ended, false) {
			return nil
		}
		steps := min(burst, b.tokens-picked)
		if b.keepLogits || isCPU(b.dev.Info()) {
			steps = 1
		}
		for range steps {
			if err := b.step.Launch(b.dev); err != nil {
				return err
			}
		}
		picked += steps
	}
}

func isCPU(device gotile.Info) bool { return device.Target == "" }
