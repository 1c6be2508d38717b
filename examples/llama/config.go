package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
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

	// Transformers 5 writes the first of these, and earlier versions the other two.
	Rope        rope    `json:"rope_parameters"`
	RopeScaling rope    `json:"rope_scaling"`
	RopeTheta   float64 `json:"rope_theta"`
}

type rope struct {
	Type      string  `json:"rope_type"`
	OldType   string  `json:"type"`
	Theta     float64 `json:"rope_theta"`
	Factor    float64 `json:"factor"`
	Low       float64 `json:"low_freq_factor"`
	High      float64 `json:"high_freq_factor"`
	Positions float64 `json:"original_max_position_embeddings"`
}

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
	if err := json.Unmarshal(text, into); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// readConfig fills in Transformers' defaults. As there, the end tokens of generation_config.json come first.
func readConfig(folder string) (config, error) {
	path := filepath.Join(folder, "config.json")
	c := config{Positions: 2048, Epsilon: 1e-6, Activation: "silu", RopeTheta: 10000}
	if err := readJSON(path, &c); err != nil {
		return c, err
	}
	generation := struct {
		Ends *ids `json:"eos_token_id"`
	}{&c.Ends}
	if err := readJSON(filepath.Join(folder, "generation_config.json"), &generation); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return c, err
	}
	c.KeyHeads = cmp.Or(c.KeyHeads, c.Heads)
	c.Depth = cmp.Or(c.Depth, c.Hidden/max(c.Heads, 1))
	c.Rope = cmp.Or(c.RopeScaling, c.Rope)
	c.Rope.Type = cmp.Or(c.Rope.Type, c.Rope.OldType, "default")
	c.Rope.Theta = cmp.Or(c.Rope.Theta, c.RopeTheta)
	if err := c.check(); err != nil {
		return c, fmt.Errorf("%s: %w", path, err)
	}
	return c, nil
}

func (c config) check() error {
	if c.ModelType != "llama" {
		return fmt.Errorf("model_type is %q, and only \"llama\" is supported", c.ModelType)
	}
	names := []string{"vocab_size", "hidden_size", "intermediate_size", "num_hidden_layers", "num_attention_heads", "num_key_value_heads", "head_dim"}
	for i, n := range []int{c.Vocabulary, c.Hidden, c.Inner, c.Layers, c.Heads, c.KeyHeads, c.Depth} {
		if n < 1 || n > 1<<24 {
			return fmt.Errorf("%s is %d or missing, and must be from 1 to 2²⁴", names[i], n)
		}
	}
	switch r := c.Rope; {
	case c.Activation != "silu":
		return fmt.Errorf("hidden_act is %q, and only \"silu\" is supported", c.Activation)
	case c.AttentionBias || c.MLPBias:
		return errors.New("attention_bias and mlp_bias are not supported")
	case c.Quantization != nil:
		return errors.New("quantization_config is set, and quantized weights are not supported")
	case c.Epsilon < 0:
		return fmt.Errorf("rms_norm_eps is %v, and must not be negative", c.Epsilon)
	case c.Heads%c.KeyHeads != 0:
		return fmt.Errorf("%d key heads do not divide %d heads", c.KeyHeads, c.Heads)
	case c.Depth%2 != 0 || c.Depth > 512:
		return fmt.Errorf("head_dim is %d, and must be even and at most 512", c.Depth)
	case r.Type != "default" && r.Type != "llama3":
		return fmt.Errorf("rope_type is %q, and only \"default\" and \"llama3\" are supported", r.Type)
	case r.Theta <= 0 || r.Type == "llama3" && (r.Factor <= 0 || r.Positions <= 0 || r.High <= r.Low):
		return errors.New("rope_theta, factor and original_max_position_embeddings must be positive, and high_freq_factor above low_freq_factor")
	}
	return nil
}

// turns returns RoPE's rotation for each position and each pair of a head's elements.
func (c config) turns(positions int) []turn {
	pairs := c.Depth / 2
	table := make([]turn, positions*pairs)
	for pair := range pairs {
		frequency := math.Pow(c.Rope.Theta, -float64(pair)/float64(pairs))
		if r := c.Rope; r.Type == "llama3" {
			// Slow waves are stretched by Factor, fast ones stay, and those between are blended.
			cycles := r.Positions * frequency / (2 * math.Pi)
			kept := min(max((cycles-r.Low)/(r.High-r.Low), 0), 1)
			frequency *= kept + (1-kept)/r.Factor
		}
		for position := range positions {
			sin, cos := math.Sincos(float64(position) * frequency)
			table[position*pairs+pair] = turn{float32(cos), float32(sin)}
		}
	}
	return table
}
