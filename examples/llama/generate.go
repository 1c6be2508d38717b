package main

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/ops"
	"github.com/gotile/gotile/tile"
)

type request struct {
	ops.Sampling
	prompts    [][]int
	tokens     int  // the most to generate after each
	chunk      int  // the most of a prompt to read in one step
	wide       bool // compute in float32, whatever the weights' type
	keepLogits bool
	repeats    int                                // further runs, which are only timed
	emit       func(prompt, token int, last bool) // if set, it gets each token soon after it is picked
}

type response struct {
	tokens [][]int     // for each prompt, with the end token if there was one
	logits [][]float32 // if kept: those from which each token was picked
	times              // of the first run, which also compiles, or else the medians of the repeats
}

// times are by the host's clock.
type times struct {
	reading, decoding time.Duration
	steps             int // of decoding
}

// generate continues prompts with the model in a Hugging Face folder. It computes in the embedding's type.
func generate(dev *gotile.Device, folder string, r request) (response, error) {
	c, err := readConfig(folder)
	if err != nil {
		return response{}, err
	}
	if err := r.check(c); err != nil {
		return response{}, err
	}
	files, err := openCheckpoint(folder)
	if err != nil {
		return response{}, err
	}
	defer files.close()
	if c.Tied && files[embeddingName] == nil && files[headName] != nil { // a tie may be stored under either name
		files[embeddingName] = files[headName]
		delete(files, headName)
	}
	embedding := files[embeddingName]
	if embedding == nil {
		return response{}, fmt.Errorf("the model has no tensor %s", embeddingName)
	}
	switch dtype := embedding.file.DType(embedding.name); {
	case dtype == "bfloat16" && !r.wide:
		return generateIn[tile.BF16](dev, c, files, r)
	case dtype == "float16" && !r.wide:
		return generateIn[tile.F16](dev, c, files, r)
	}
	return generateIn[float32](dev, c, files, r)
}

func (r request) check(c config) error {
	if !(r.Temperature >= 0 && r.Temperature <= math.MaxFloat32 && r.TopK >= 0 && r.TopP >= 0 && r.TopP <= 1) {
		return errors.New("-temperature and -top-k must be finite and not negative, and -top-p from 0 to 1")
	} else if r.Temperature == 0 && (r.TopK > 0 || r.TopP > 0) {
		return errors.New("-top-k and -top-p have an effect only with a -temperature above 0")
	}
	for _, prompt := range r.prompts {
		if len(prompt) == 0 || r.tokens < 1 || r.tokens > c.Positions-len(prompt) {
			return fmt.Errorf("a prompt of %d tokens and %d more: each must be at least 1, and the model takes %d in all", len(prompt), r.tokens, c.Positions)
		}
		if c.Windowed && c.Window > 0 && len(prompt)+r.tokens > c.Window {
			return fmt.Errorf("sliding_window is %d, and a longer text is not supported", c.Window)
		}
		for _, token := range prompt {
			if token < 0 || token >= c.Vocabulary {
				return fmt.Errorf("token %d is not in the vocabulary of %d", token, c.Vocabulary)
			}
		}
	}
	return nil
}

func generateIn[T tile.Float](dev *gotile.Device, c config, files checkpoint, r request) (response, error) {
	w, err := loadWeights[T](dev, c, files)
	if err != nil {
		return response{}, err
	}
	b, err := newBatch(dev, c, w, r)
	if err != nil {
		return response{}, err
	}
	defer b.step.Close()
	out, err := b.run()

	var readings, decodings []time.Duration
	for b.emit = nil; err == nil && len(readings) < r.repeats; {
		out, err = b.run()
		readings, decodings = append(readings, out.reading), append(decodings, out.decoding)
		out.reading, out.decoding = median(readings), median(decodings)
	}
	return out, err
}

func median(x []time.Duration) time.Duration { return slices.Sorted(slices.Values(x))[len(x)/2] }
