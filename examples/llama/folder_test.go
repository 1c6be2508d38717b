package main

import (
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/tensorfile"
	"github.com/gotile/gotile/tile"
)

func small() reference {
	return reference{hidden: 16, inner: 16, layers: 2, heads: 2, keyHeads: 2, depth: 8, vocabulary: 20, tied: true}
}

// edited writes a model in float32, and changes its tensors.
func edited(t *testing.T, r *reference, edit func(tensors object)) string {
	folder, tensors := writeModel[float32](t, r, 1), object{}
	path, cpu := filepath.Join(folder, "model.safetensors"), gotiletest.Open(t, "cpu")
	f := must(tensorfile.Open(path))
	for _, name := range f.Names() {
		tensors[name] = must(tensorfile.Load[float32](cpu, f, name))
	}
	f.Close()
	edit(tensors)
	if err := tensorfile.SaveSafetensors(path, tensors, nil); err != nil {
		t.Fatal(err)
	}
	return folder
}

func refuses(t *testing.T, dev *gotile.Device, folder, want string) {
	t.Helper()
	if out, err := generate(dev, folder, request{prompts: [][]int{{3}}, tokens: 4, chunk: 8}); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, %v; want an error with %q", out.tokens, err, want)
	}
}

func TestOtherWaysToStoreAModel(t *testing.T) {
	for name, edit := range map[string]func(object){
		"only the head of a tie": func(tensors object) {
			tensors[headName] = tensors[embeddingName]
			delete(tensors, embeddingName)
		},
		"no prefix": func(tensors object) {
			for name, a := range maps.Clone(tensors) {
				delete(tensors, name)
				tensors[strings.TrimPrefix(name, "model.")] = a
			}
		},
		"harmless extras": func(tensors object) {
			tensors["model.layers.0.self_attn.rotary_emb.inv_freq"], tensors["v_head.weight"] = tensors[embeddingName], tensors[embeddingName]
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := small()
			folder := edited(t, &r, edit)
			compare(t, gotiletest.Open(t, "cpu"), r, folder, []int{3}, 8, 2, 1e-5)
		})
	}
}

func TestTheIndexChoosesAmongCopies(t *testing.T) {
	r, cpu := small(), gotiletest.Open(t, "cpu")
	folder := writeModel[float32](t, &r, 1)
	stale := gotiletest.New[float32](t, cpu, r.hidden)
	if err := os.Rename(filepath.Join(folder, "model.safetensors"), filepath.Join(folder, "m")); err != nil {
		t.Fatal(err)
	}
	for _, shard := range []string{"a", "z"} {
		if err := tensorfile.SaveSafetensors(filepath.Join(folder, shard), object{"model.norm.weight": stale, shard: stale}, nil); err != nil {
			t.Fatal(err)
		}
	}
	writeJSON(t, filepath.Join(folder, "model.safetensors.index.json"), object{"weight_map": object{"model.norm.weight": "m", "a": "a", "z": "z"}})
	compare(t, cpu, r, folder, []int{3}, 8, 2, 1e-5)
}

func TestNoWeightIsDropped(t *testing.T) {
	r, cpu := small(), gotiletest.Open(t, "cpu")
	for _, name := range []string{"model.layers.1.self_attn.q_proj.bias", "lm_head.bias"} {
		refuses(t, cpu, edited(t, &r, func(tensors object) { tensors[name] = tensors["model.norm.weight"] }), name)
	}
	folder := writeModel[float32](t, &r, 1)
	r.layers = 1
	writeJSON(t, filepath.Join(folder, "config.json"), r.config())
	refuses(t, cpu, folder, "with num_hidden_layers 1")
}

func TestLogitsMustBeFinite(t *testing.T) {
	gotiletest.Run(t, func(t *testing.T, dev *gotile.Device) {
		for _, c := range []struct {
			name  string
			row   int
			value float64
		}{{headName, 7, math.NaN()}, {headName, 19, math.Inf(-1)}, {embeddingName, 3, 1e30}} {
			r := small()
			r.layers, r.tied = 1, false
			refuses(t, dev, edited(t, &r, func(tensors object) {
				if err := gotile.Write(tensors[c.name].(tile.Array[float32]).Index(0, c.row).Index(0, 0), []float32{float32(c.value)}); err != nil {
					t.Fatal(err)
				}
			}), "after 0 generated tokens the logits hold a NaN")
		}
	})
}

func TestWhereRopeIsSet(t *testing.T) {
	llama3 := object{"rope_type": "llama3", "factor": factor, "low_freq_factor": lowFactor, "high_freq_factor": highFactor}
	for _, c := range []struct {
		stretched bool
		change    object
	}{
		{false, object{"rope_theta": nil, "rope_parameters": object{"rope_theta": theta}, "rope_scaling": object{"rope_type": "default"}}},
		{false, object{"rope_theta": 7, "rope_parameters": object{"rope_type": "default", "rope_theta": theta}, "rope_scaling": object{}}},
		{true, object{"rope_theta": nil, "rope_parameters": object{"rope_type": "default", "rope_theta": theta}}},
		{true, object{"rope_scaling": nil, "rope_parameters": llama3, "max_position_embeddings": trainedPositions}},
	} {
		r := small()
		r.stretched = c.stretched
		folder, config := writeModel[float32](t, &r, 1), r.config()
		maps.Copy(config, c.change)
		writeJSON(t, filepath.Join(folder, "config.json"), config)
		compare(t, gotiletest.Open(t, "cpu"), r, folder, []int{9}, 8, 2, 1e-5)
	}
}

func TestTheDefaultEndToken(t *testing.T) {
	folder := t.TempDir()
	writeJSON(t, filepath.Join(folder, "config.json"), object{"model_type": "llama"})
	if got := must(readConfig(folder)).Ends; !slices.Equal(got, ids{2}) {
		t.Errorf("got %v", got)
	}
	writeJSON(t, filepath.Join(folder, "config.json"), object{"model_type": "llama", "eos_token_id": nil})
	if got := must(readConfig(folder)).Ends; len(got) > 0 {
		t.Errorf("null gives %v", got)
	}
}
