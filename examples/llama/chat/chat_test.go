package chat

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

type object = map[string]any

// family is a small tokenizer, and what ../testdata/record.py had from Transformers with it.
type family struct {
	Tokenizer, Settings object
	Texts               []struct {
		Text string
		IDs  []int
	}
	Question      string
	Prompt, Plain []int
}

func families(t *testing.T) map[string]family {
	var recorded struct {
		Model    object
		Families map[string]family
	}
	text, err := os.ReadFile("testdata/families.json")
	if err != nil || json.Unmarshal(text, &recorded) != nil || len(recorded.Families) == 0 {
		t.Fatal("testdata/families.json cannot be read: ", err)
	}
	for _, f := range recorded.Families {
		f.Tokenizer["model"] = recorded.Model
	}
	return recorded.Families
}

// open writes a folder, which has a template in a file of its own unless that is "".
func (f family) open(t *testing.T, template string) (*Format, error) {
	tokenizer, _ := json.Marshal(f.Tokenizer)
	settings, _ := json.Marshal(f.Settings)
	folder := t.TempDir()
	for i, text := range [][]byte{tokenizer, settings, []byte(template)} {
		if len(text) > 0 && os.WriteFile(filepath.Join(folder, Files[i]), text, 0o666) != nil {
			t.Fatal("cannot write ", Files[i])
		}
	}
	return Open(folder)
}

func TestIDsAreTransformers(t *testing.T) {
	for name, f := range families(t) {
		format, err := f.open(t, "")
		if err != nil {
			t.Fatal(err)
		}
		for _, c := range f.Texts {
			if got := format.Encode(c.Text); !slices.Equal(got, c.IDs) {
				t.Errorf("%s, %q: got %v, want %v", name, c.Text, got, c.IDs)
			}
			back := ""
			for _, id := range c.IDs {
				back += format.Piece(id)
			}
			if back != c.Text && f.Tokenizer["normalizer"] == nil {
				t.Errorf("%s: %q came back as %q", name, c.Text, back)
			}
		}
	}
}

func TestWhereTheTemplateIs(t *testing.T) {
	for name, f := range families(t) {
		template := f.Settings["chat_template"].(string)
		f.Settings["bos_token"] = object{"content": f.Settings["bos_token"]}
		for _, c := range []struct {
			setting any
			file    string
			want    []int
		}{
			{template, "", f.Prompt},
			{"stale", template, f.Prompt},
			{[]object{{"name": "tools", "template": "x"}, {"name": "default", "template": template}}, "", f.Prompt},
			{nil, "", f.Plain},
		} {
			f.Settings["chat_template"] = c.setting
			format, err := f.open(t, c.file)
			if err != nil {
				t.Fatal(err)
			}
			if got, err := format.Prompt(f.Question); err != nil || !slices.Equal(got, c.want) {
				t.Errorf("%s, %.20q: got %v, %v; want %v", name, c.setting, got, err, c.want)
			}
		}
	}
}

func TestWhatWouldGiveOtherIDsIsRefused(t *testing.T) {
	for want, change := range map[string]object{
		`the normalizer is "Lowercase"`: {"normalizer": object{"type": "Lowercase"}},
		"no pre_tokenizer":              {"pre_tokenizer": nil},
		`"Whitespace"`:                  {"pre_tokenizer": object{"type": "Whitespace"}},
		"lstrip":                        {"added_tokens": []object{{"id": 0, "content": "<s>", "rstrip": true}}},
		"Unigram":                       {"model": object{"type": "Unigram"}},
		"vocabulary":                    {"model": object{"type": "BPE", "vocab": object{"a": -1}}},
	} {
		f := families(t)["qwen2"]
		maps.Copy(f.Tokenizer, change)
		if _, err := f.open(t, ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	if _, err := families(t)["qwen2"].open(t, "{% if %}"); err == nil || !strings.Contains(err.Error(), "chat template") {
		t.Errorf("a broken template gives %v", err)
	}
}
