package chat

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ollama/ollama/mlxrunner/tokenizer"
)

// Tokenizer is Ollama's byte-pair encoder, which reads tokenizer.json.
type Tokenizer struct {
	bpe   *tokenizer.Tokenizer
	start []int
}

// description is what must be looked at in tokenizer.json, since the library passes over it.
type description struct {
	Normalizer struct{ Type string }
	Model      struct{ Vocab map[string]int }
	Added      []struct {
		ID             int
		Content        string
		LStrip, RStrip bool
		SingleWord     bool `json:"single_word"`
	} `json:"added_tokens"`
	Post postProcessor `json:"post_processor"`
}

type postProcessor struct {
	Processors []postProcessor
	Single     []struct{ SpecialToken *struct{ ID string } }
	Special    map[string]struct{ IDs []int } `json:"special_tokens"`
}

// NewTokenizer takes the contents of tokenizer.json. It refuses what would give other ids than Transformers'.
func NewTokenizer(text []byte) (*Tokenizer, error) {
	var d description
	var parts map[string]json.RawMessage
	var pre any
	if err := cmp.Or(json.Unmarshal(text, &d), json.Unmarshal(text, &parts)); err != nil {
		return nil, err
	} else if err := json.Unmarshal(parts["pre_tokenizer"], &pre); err != nil || pre == nil {
		return nil, errors.New("a tokenizer with no pre_tokenizer is not supported")
	}
	if kind := d.Normalizer.Type; kind != "" && kind != "NFC" {
		return nil, fmt.Errorf("the normalizer is %q, and only \"NFC\" is supported", kind)
	}
	ids := slices.Collect(maps.Values(d.Model.Vocab))
	for _, token := range d.Added {
		ids = append(ids, token.ID)
		if token.LStrip || token.RStrip || token.SingleWord {
			return nil, fmt.Errorf("token %q has lstrip, rstrip or single_word, which are not supported", token.Content)
		}
	}
	if i := slices.IndexFunc(ids, func(id int) bool { return id < 0 || id >= 1<<24 }); i >= 0 {
		return nil, fmt.Errorf("the vocabulary has the id %d, and must keep from 0 to 2²⁴", ids[i])
	}
	parts["pre_tokenizer"], _ = json.Marshal(splitDigits(pre)) // what came from JSON goes back to it
	text, _ = json.Marshal(parts)
	bpe, err := tokenizer.LoadFromBytes(text)
	return &Tokenizer{bpe, d.Post.start()}, err
}

// splitDigits writes the pre-tokenizer Digits, which the library lacks, as the Split that it is.
func splitDigits(pre any) any {
	step, _ := pre.(map[string]any)
	if step["type"] == "Digits" {
		pattern := `\p{N}+`
		if step["individual_digits"] == true {
			pattern = `\p{N}`
		}
		return map[string]any{"type": "Split", "pattern": map[string]any{"Regex": pattern}, "behavior": "Isolated"}
	}
	steps, _ := step["pretokenizers"].([]any)
	for i := range steps {
		steps[i] = splitDigits(steps[i])
	}
	return pre
}

func (p postProcessor) start() (ids []int) {
	for _, inner := range p.Processors {
		ids = append(inner.start(), ids...)
	}
	for _, piece := range p.Single {
		if piece.SpecialToken == nil {
			break
		}
		ids = append(ids, p.Special[piece.SpecialToken.ID].IDs...)
	}
	return ids
}

// Start returns the ids that go before a plain text.
func (t *Tokenizer) Start() []int { return slices.Clone(t.start) }

// Encode returns the ids of a text, in which special tokens may be spelled out.
func (t *Tokenizer) Encode(text string) (ids []int) {
	for _, id := range t.bpe.Encode(strings.ToValidUTF8(text, "\uFFFD"), false) {
		ids = append(ids, int(id))
	}
	return ids
}

// Piece returns the bytes of a token, which may be only a part of a character.
func (t *Tokenizer) Piece(id int) string { return t.bpe.Decode([]int32{int32(id)}) }
