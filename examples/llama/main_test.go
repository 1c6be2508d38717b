package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/ops"
	"github.com/gotile/gotile/tensorfile"
	"github.com/gotile/gotile/tile"
)

type object = map[string]any

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func writeJSON(t *testing.T, path string, value any) {
	if err := os.WriteFile(path, must(json.Marshal(value)), 0o666); err != nil {
		t.Fatal(err)
	}
}

func (r reference) config() object {
	c := object{
		"model_type": "llama", "vocab_size": r.vocabulary, "hidden_size": r.hidden, "intermediate_size": r.inner,
		"num_hidden_layers": r.layers, "num_attention_heads": r.heads, "num_key_value_heads": r.keyHeads, "head_dim": r.depth,
		"rms_norm_eps": epsilon, "tie_word_embeddings": r.tied, "rope_theta": theta, "rope_scaling": nil, "eos_token_id": nil,
	}
	if r.qwen {
		maps.Copy(c, object{"model_type": "qwen2", "sliding_window": 2, "use_sliding_window": false})
	} else if r.biased {
		maps.Copy(c, object{"attention_bias": true, "mlp_bias": true})
	}
	if r.stretched {
		c["rope_scaling"] = object{"rope_type": "llama3", "factor": factor, "low_freq_factor": lowFactor,
			"high_freq_factor": highFactor, "original_max_position_embeddings": trainedPositions}
	}
	return c
}

// writeModel gives r seeded weights that T holds exactly, and returns a folder with them.
func writeModel[T tile.Float](t *testing.T, r *reference, shards int) string {
	folder, cpu, random := t.TempDir(), gotiletest.Open(t, "cpu"), rand.New(rand.NewPCG(1, 2))
	r.tensors = map[string][]float64{}
	files, index := map[string]object{}, object{}
	put := func(name string, shape ...int) {
		data := make([]T, gotiletest.New[T](t, cpu, shape...).Len())
		for i := range data {
			if data[i] = tile.Convert[T](0.5 + random.Float64()); len(shape) == 2 {
				data[i] = tile.Convert[T](random.NormFloat64() / math.Sqrt(float64(shape[1])))
			}
			r.tensors[name] = append(r.tensors[name], tile.Convert[float64](data[i]))
		}
		file := "model.safetensors"
		if shards > 1 {
			file = fmt.Sprintf("part-%d.safetensors", len(index)%shards)
		}
		if index[name] = file; files[file] == nil {
			files[file] = object{}
		}
		files[file][name] = gotiletest.FromSlice(t, cpu, data, shape...)
		if r.wideNorms && len(shape) == 1 {
			wide := gotiletest.New[float32](t, cpu, shape...)
			if err := ops.Copy(cpu, wide, files[file][name].(tile.Array[T])); err != nil {
				t.Fatal(err)
			}
			files[file][name] = wide
		}
	}
	add := func(name string, shape ...int) {
		put(name+".weight", shape...)
		if strings.HasSuffix(name, "_proj") && r.biased || r.qwen && regexp.MustCompile(`\.[qkv]_proj`).MatchString(name) {
			put(name+".bias", shape[0])
		}
	}
	add("model.embed_tokens", r.vocabulary, r.hidden)
	add("model.norm", r.hidden)
	if !r.tied {
		add("lm_head", r.vocabulary, r.hidden)
	}
	for i := range r.layers {
		at := fmt.Sprintf("model.layers.%d.", i)
		add(at+"input_layernorm", r.hidden)
		add(at+"self_attn.q_proj", r.heads*r.depth, r.hidden)
		add(at+"self_attn.k_proj", r.keyHeads*r.depth, r.hidden)
		add(at+"self_attn.v_proj", r.keyHeads*r.depth, r.hidden)
		add(at+"self_attn.o_proj", r.hidden, r.heads*r.depth)
		add(at+"post_attention_layernorm", r.hidden)
		add(at+"mlp.gate_proj", r.inner, r.hidden)
		add(at+"mlp.up_proj", r.inner, r.hidden)
		add(at+"mlp.down_proj", r.hidden, r.inner)
	}
	for file, arrays := range files {
		if err := tensorfile.SaveSafetensors(filepath.Join(folder, file), arrays, nil); err != nil {
			t.Fatal(err)
		}
	}
	if shards > 1 {
		writeJSON(t, filepath.Join(folder, "model.safetensors.index.json"), object{"weight_map": index})
	}
	writeJSON(t, filepath.Join(folder, "config.json"), r.config())
	return folder
}

// compare continues prompts of some lengths, and holds the logits of each generated token to a relative RMS error.
func compare(t *testing.T, dev *gotile.Device, r reference, folder string, lengths []int, chunk, tokens int, tolerance float64) {
	var prompts [][]int
	for n, length := range lengths {
		prompts = append(prompts, make([]int, length))
		for i := range length {
			prompts[n][i] = (i*i*7 + i + 3 + n) % r.vocabulary
		}
	}
	out, err := generate(dev, folder, request{prompts: prompts, tokens: tokens, chunk: chunk, keepLogits: true})
	if err != nil {
		t.Fatal(err)
	}
	for n, prompt := range prompts {
		if len(out.tokens[n]) != tokens {
			t.Fatalf("got %v, want %d tokens", out.tokens[n], tokens)
		}
		want := r.logits(slices.Concat(prompt, out.tokens[n]))[len(prompt)-1:]
		for i, token := range out.tokens[n] {
			got, squares := out.logits[n][i*r.vocabulary:][:r.vocabulary], 0.0
			for j, w := range want[i] {
				squares += math.Pow(float64(got[j])-w, 2)
			}
			if e := math.Sqrt(squares / dot(want[i], want[i])); !(e <= tolerance) {
				t.Errorf("prompt %d, token %d: the logits' relative error is %.2g, above %g", n, i, e, tolerance)
			}
			if best := slices.Index(got, slices.Max(got)); token != best {
				t.Errorf("prompt %d: token %d is %d, but the greatest logit is that of %d", n, i, token, best)
			}
		}
	}
}

// It has Llama 3's features. The prompt takes two steps, and decoding crosses into a second tile of keys.
func TestBF16(t *testing.T) {
	r := reference{hidden: 64, inner: 96, layers: 2, heads: 4, keyHeads: 2, depth: 16, vocabulary: 100, tied: true, stretched: true}
	folder := writeModel[tile.BF16](t, &r, 3)
	gotiletest.Run(t, func(t *testing.T, dev *gotile.Device) { compare(t, dev, r, folder, []int{63}, 40, 3, 0.02) })
}

// The prompts have unequal numbers of pages. One takes the largest tiles, and decoding takes it into a new page.
func TestABatchOfQwen(t *testing.T) {
	r := reference{hidden: 32, inner: 1024, layers: 1, heads: 2, keyHeads: 1, depth: 16, vocabulary: 50, qwen: true}
	folder := writeModel[tile.BF16](t, &r, 1)
	gotiletest.Run(t, func(t *testing.T, dev *gotile.Device) {
		compare(t, dev, r, folder, []int{3, pageSize - 1, 5}, 2048, 3, 0.02)
	})
}

func TestEveryBias(t *testing.T) {
	r := reference{hidden: 24, inner: 20, layers: 2, heads: 4, keyHeads: 2, depth: 6, vocabulary: 30, biased: true}
	folder := writeModel[float32](t, &r, 1)
	compare(t, must(gotile.Default()), r, folder, []int{4}, 3, 2, 1e-5)
	compare(t, must(gotile.Default()), r, folder, []int{140, 1, 7}, 100, 2, 1e-5)
}

// No size suits a tile, and float32 leaves no error room to hide.
func TestOddSizes(t *testing.T) {
	r := reference{hidden: 37, inner: 51, layers: 1, heads: 3, keyHeads: 1, depth: 10, vocabulary: 33, stretched: true}
	folder := writeModel[float32](t, &r, 1)
	gotiletest.Run(t, func(t *testing.T, dev *gotile.Device) { compare(t, dev, r, folder, []int{6}, 5, 3, 1e-5) })
}

// The loop of matVec takes a second trip, and sampling has several blocks.
func TestLongRows(t *testing.T) {
	r := reference{hidden: 8, inner: 8200, layers: 1, heads: 2, keyHeads: 2, depth: 4, vocabulary: 8200}
	compare(t, must(gotile.Default()), r, writeModel[tile.F16](t, &r, 1), []int{1}, 1, 2, 0.005)
}

// Blocks share the keys of many pages.
func TestLongContext(t *testing.T) {
	r := reference{hidden: 8, inner: 8, layers: 1, heads: 2, keyHeads: 2, depth: 4, vocabulary: 20}
	compare(t, must(gotile.Default()), r, writeModel[float32](t, &r, 1), []int{1029}, 2048, 3, 1e-5)
}

// The norms are stored in another type, an index is left from an earlier save, and a head of its own is called tied.
func TestUntidyFolder(t *testing.T) {
	r := reference{hidden: 16, inner: 16, layers: 1, heads: 2, keyHeads: 2, depth: 8, vocabulary: 20, wideNorms: true}
	folder := writeModel[tile.F16](t, &r, 1)
	writeJSON(t, filepath.Join(folder, "model.safetensors.index.json"), object{"weight_map": object{"a": "gone.safetensors"}})
	c := r.config()
	c["tie_word_embeddings"] = true
	writeJSON(t, filepath.Join(folder, "config.json"), c)
	compare(t, gotiletest.Open(t, "cpu"), r, folder, []int{3}, 8, 2, 0.005)
}

func TestEndToken(t *testing.T) {
	r := reference{hidden: 16, inner: 16, layers: 1, heads: 2, keyHeads: 2, depth: 8, vocabulary: 200}
	folder, dev := writeModel[float32](t, &r, 1), gotiletest.Open(t, "cpu")
	ask := request{prompts: [][]int{{1, 2}}, tokens: 2*burst + 3, chunk: 8, keepLogits: true}
	all := must(generate(dev, folder, ask)).tokens[0]
	ask.keepLogits = false
	for _, ends := range []any{nil, all[0], []int{r.vocabulary, all[burst+2]}} {
		c, want := r.config(), all
		c["eos_token_id"] = ends
		switch ends.(type) {
		case int:
			want = all[:1]
		case []int:
			want = all[:slices.Index(all, all[burst+2])+1]
		}
		writeJSON(t, filepath.Join(folder, "config.json"), c)
		if got := must(generate(dev, folder, ask)).tokens[0]; !slices.Equal(got, want) {
			t.Errorf("with eos_token_id %v, got %v, want %v", ends, got, want)
		}
	}
	writeJSON(t, filepath.Join(folder, "generation_config.json"), object{"eos_token_id": []int{all[0]}})
	if got := must(generate(dev, folder, ask)).tokens[0]; !slices.Equal(got, all[:1]) {
		t.Errorf("with generation_config.json, got %v, want %v", got, all[:1])
	}
}

func TestErrors(t *testing.T) {
	r := reference{hidden: 16, inner: 16, layers: 1, heads: 2, keyHeads: 2, depth: 8, vocabulary: 20, tied: true}
	folder, dev := writeModel[float32](t, &r, 2), gotiletest.Open(t, "cpu")
	refused := func(want string) {
		t.Helper()
		if _, err := generate(dev, folder, request{prompts: [][]int{{15}}, tokens: 4, chunk: 8}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want one with %q", err, want)
		}
	}
	for want, change := range map[string]object{
		`model_type is "qwen3"`:                       {"model_type": "qwen3"},
		`hidden_act is "gelu"`:                        {"hidden_act": "gelu"},
		"no tensor model.layers.0.mlp.gate_proj.bias": {"mlp_bias": true},
		`rope_type is "yarn"`:                         {"rope_parameters": object{"rope_type": "yarn"}},
		`rope_type is "linear"`:                       {"rope_scaling": object{"type": "linear"}},
		"must be positive":                            {"rope_scaling": object{"rope_type": "llama3"}},
		"low_freq_factor and":                         {"rope_scaling": object{"rope_type": "llama3", "factor": 8, "high_freq_factor": 4}},
		"rope_theta, factor":                          {"rope_parameters": object{"rope_theta": 0}},
		"remove one of them":                          {"rope_parameters": object{"rope_type": "llama3"}, "rope_scaling": object{"type": "default"}},
		"partial_rotary_factor is 0.5":                {"partial_rotary_factor": 0.5},
		"sliding_window is 4":                         {"sliding_window": 4},
		"quantized weights":                           {"quantization_config": object{"quant_method": "fp8"}},
		"must not be negative":                        {"rms_norm_eps": -1},
		"num_attention_heads is 0":                    {"num_attention_heads": 0},
		"3 key heads do not divide 2":                 {"num_key_value_heads": 3},
		"must be even":                                {"head_dim": 7},
		"config.json: json":                           {"eos_token_id": "</s>"},
		"token 15 is not in the vocabulary":           {"vocab_size": 15},
		"the model takes 4 in all":                    {"max_position_embeddings": 4},
		"no tensor lm_head.weight":                    {"tie_word_embeddings": false},
		"no tensor model.layers.1.":                   {"num_hidden_layers": 1 << 24},
		"but config.json says [16777216 16]":          {"intermediate_size": 1 << 24},
	} {
		c := r.config()
		maps.Copy(c, change)
		writeJSON(t, filepath.Join(folder, "config.json"), c)
		refused(want)
	}
	writeJSON(t, filepath.Join(folder, "config.json"), r.config())
	for want, shards := range map[string]object{
		"outside the folder":        {"a": "../model.safetensors"},
		"part-9.safetensors":        {"a": "part-9.safetensors"},
		"model.embed_tokens.weight": {},
	} {
		writeJSON(t, filepath.Join(folder, "model.safetensors.index.json"), object{"weight_map": shards})
		refused(want)
	}
	os.Remove(filepath.Join(folder, "model.safetensors.index.json"))
	refused("has neither")
}
