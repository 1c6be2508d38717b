package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// config is Hugging Face's config.json.
type config struct {
	ModelType     string  `json:"model_type"`
	Vocabulary    int     `json:"vocab_size"`
	Hidden        int     `json:"hidden_size"`
	Inner         int     `json:"intermediate_size"`
	Layers        int     `json:"num_hidden_layers"`
	Heads         int     `json:"num_attention_heads"`
	KeyHeads      int     `json:"num_key_value_heads"`
	Depth         int     `json:"head_dim"`
	Positions     int     `json:"max_position_embeddings"`
	Epsilon       float32 `json:"rms_norm_eps"`
	Activation    string  `json:"hidden_act"`
	AttentionBias bool    `json:"attention_bias"`
	MLPBias       bool    `json:"mlp_bias"`
	Tied          bool    `json:"tie_word_embeddings"`
	Ends          ids     `json:"eos_token_id"`
	Quantization  any     `json:"quantization_config"`
	Window        int     `json:"sliding_window"`
	Windowed      bool    `json:"use_sliding_window"`

	// Transformers 5 writes the first of these, and earlier versions the others. readRope merges them.
	RopeParameters json.RawMessage `json:"rope_parameters"`
	RopeScaling    json.RawMessage `json:"rope_scaling"`
	rope
}

const maxDepth = 512

// ids is one token id, or a list of them.
type ids []int

func (s *ids) UnmarshalJSON(text []byte) error {
	if text[0] != '[' && text[0] != 'n' {
		text = fmt.Appendf(nil, "[%s]", text)
	}
	return json.Unmarshal(text, (*[]int)(s))
}

func readJSON(path string, into any) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(bytes.TrimPrefix(text, []byte("\uFEFF")), into); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// readConfig fills in Transformers' defaults. As there, the end tokens of generation_config.json come first.
func readConfig(folder string) (config, error) {
	path := filepath.Join(folder, "config.json")
	c := config{
		Vocabulary: 32000, Hidden: 4096, Inner: 11008, Layers: 32, Heads: 32, Positions: 2048,
		Epsilon: 1e-6, Activation: "silu", Ends: ids{2}, Windowed: true, rope: rope{Theta: 10000, Share: 1},
	}
	if err := readJSON(path, &c); err != nil {
		return c, err
	}
	if c.ModelType == "qwen2" { // it has defaults of its own
		c = config{
			Vocabulary: 151936, Hidden: 4096, Inner: 22016, Layers: 32, Heads: 32, KeyHeads: 32, Positions: 32768,
			Epsilon: 1e-6, Activation: "silu", Window: 4096, rope: c.rope,
		}
		if err := readJSON(path, &c); err != nil {
			return c, err
		}
	}
	generation := struct {
		Ends *ids `json:"eos_token_id"`
	}{&c.Ends}
	if err := readJSON(filepath.Join(folder, "generation_config.json"), &generation); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return c, err
	}
	c.KeyHeads = cmp.Or(c.KeyHeads, c.Heads)
	c.Depth = cmp.Or(c.Depth, c.Hidden/max(c.Heads, 1))
	if err := cmp.Or(c.check(), c.readRope()); err != nil {
		return c, fmt.Errorf("%s: %w", path, err)
	}
	return c, nil
}

func (c config) check() error {
	if c.ModelType != "llama" && c.ModelType != "qwen2" {
		return fmt.Errorf("model_type is %q, and only \"llama\" and \"qwen2\" are supported", c.ModelType)
	}
	names := []string{"vocab_size", "hidden_size", "intermediate_size", "num_hidden_layers", "num_attention_heads", "num_key_value_heads", "head_dim"}
	for i, n := range []int{c.Vocabulary, c.Hidden, c.Inner, c.Layers, c.Heads, c.KeyHeads, c.Depth} {
		if n < 1 || n > 1<<24 {
			return fmt.Errorf("%s is %d, and must be from 1 to 2²⁴", names[i], n)
		}
	}
	switch {
	case c.Activation != "silu" && c.Activation != "swish":
		return fmt.Errorf("hidden_act is %q, and only \"silu\" is supported", c.Activation)
	case c.Quantization != nil:
		return errors.New("quantization_config is set, and quantized weights are not supported")
	case c.Epsilon < 0:
		return fmt.Errorf("rms_norm_eps is %v, and must not be negative", c.Epsilon)
	case c.Heads%c.KeyHeads != 0:
		return fmt.Errorf("%d key heads do not divide %d heads", c.KeyHeads, c.Heads)
	case c.Depth%2 != 0 || c.Depth > maxDepth:
		return fmt.Errorf("head_dim is %d, and must be even and at most %d", c.Depth, maxDepth)
	}
	return nil
}
