package main

import (
	"fmt"
	"math"
	"slices"
)

// reference is Llama in float64, straight from its definition. It shares nothing with the program.
type reference struct {
	hidden, inner, layers, heads, keyHeads, depth, vocabulary int
	tied, stretched, wideNorms, qwen, biased                  bool
	tensors                                                   map[string][]float64
}

const theta, factor, lowFactor, highFactor, trainedPositions, epsilon = 500.0, 8.0, 1.0, 4.0, 32.0, 1e-2

func dot(x, y []float64) (sum float64) {
	for i := range x {
		sum += x[i] * y[i]
	}
	return sum
}

func (r reference) linear(name string, x []float64) (y []float64) {
	for row := range slices.Chunk(r.tensors[name+".weight"], len(x)) {
		y = append(y, dot(row, x))
	}
	for i, bias := range r.tensors[name+".bias"] {
		y[i] += bias
	}
	return y
}

func (r reference) norm(name string, x []float64) (y []float64) {
	rms := math.Sqrt(dot(x, x)/float64(len(x)) + epsilon)
	for i, w := range r.tensors[name+".weight"] {
		y = append(y, x[i]/rms*w)
	}
	return y
}

func (r reference) rotate(x []float64, position int) []float64 {
	half := r.depth / 2
	for head := range slices.Chunk(x, r.depth) {
		for j := range half {
			frequency := 1 / math.Pow(theta, float64(2*j)/float64(r.depth))
			switch wavelength := 2 * math.Pi / frequency; {
			case !r.stretched || wavelength < trainedPositions/highFactor:
			case wavelength > trainedPositions/lowFactor:
				frequency /= factor
			default:
				smooth := (trainedPositions/wavelength - lowFactor) / (highFactor - lowFactor)
				frequency = (1-smooth)*frequency/factor + smooth*frequency
			}
			z := complex(head[j], head[j+half]) * complex(math.Cos(frequency*float64(position)), math.Sin(frequency*float64(position)))
			head[j], head[j+half] = real(z), imag(z)
		}
	}
	return x
}

func (r reference) attend(query []float64, keys, values [][]float64) []float64 {
	out := make([]float64, len(query))
	for head := range r.heads {
		own, shared := head*r.depth, head*r.keyHeads/r.heads*r.depth
		total := 0.0
		for t, key := range keys {
			weight := math.Exp(dot(query[own:own+r.depth], key[shared:]) / math.Sqrt(float64(r.depth)))
			total += weight
			for j := range r.depth {
				out[own+j] += weight * values[t][shared+j]
			}
		}
		for j := range r.depth {
			out[own+j] /= total
		}
	}
	return out
}

// logits returns those that follow each token.
func (r reference) logits(tokens []int) (all [][]float64) {
	keys, values := make([][][]float64, r.layers), make([][][]float64, r.layers)
	for position, token := range tokens {
		x := slices.Clone(r.tensors["model.embed_tokens.weight"][token*r.hidden:][:r.hidden])
		add := func(y []float64) {
			for i := range x {
				x[i] += y[i]
			}
		}
		for i := range r.layers {
			at := fmt.Sprintf("model.layers.%d.", i)
			h := r.norm(at+"input_layernorm", x)
			keys[i] = append(keys[i], r.rotate(r.linear(at+"self_attn.k_proj", h), position))
			values[i] = append(values[i], r.linear(at+"self_attn.v_proj", h))
			add(r.linear(at+"self_attn.o_proj", r.attend(r.rotate(r.linear(at+"self_attn.q_proj", h), position), keys[i], values[i])))

			h = r.norm(at+"post_attention_layernorm", x)
			up := r.linear(at+"mlp.up_proj", h)
			for j, gate := range r.linear(at+"mlp.gate_proj", h) {
				up[j] *= gate / (1 + math.Exp(-gate))
			}
			add(r.linear(at+"mlp.down_proj", up))
		}
		head := "lm_head"
		if r.tied {
			head = "model.embed_tokens"
		}
		all = append(all, r.linear(head, r.norm("model.norm", x)))
	}
	return all
}
