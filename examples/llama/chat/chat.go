// Package chat turns a question into the token ids that a model expects, and ids back into text.
package chat

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/ardanlabs/jinja"
)

// Files are those of a model's folder that Open reads. The last may be missing.
var Files = []string{"tokenizer.json", "tokenizer_config.json", "chat_template.jinja"}

// Format is a model's tokenizer and chat template.
type Format struct {
	*Tokenizer
	template *jinja.Template // nil for a model that only continues text
	settings map[string]any  // from tokenizer_config.json
}

// Open reads the format of the model in a Hugging Face folder.
func Open(folder string) (*Format, error) {
	var texts [3][]byte
	for i, name := range Files {
		var err error
		if texts[i], err = os.ReadFile(filepath.Join(folder, name)); err != nil && (i < 2 || !errors.Is(err, fs.ErrNotExist)) {
			return nil, err
		}
	}
	tokenizer, err := NewTokenizer(texts[0])
	if err != nil {
		return nil, fmt.Errorf("%s: %w", filepath.Join(folder, Files[0]), err)
	}
	f := &Format{Tokenizer: tokenizer}
	if err := json.Unmarshal(texts[1], &f.settings); err != nil {
		return nil, fmt.Errorf("%s: %w", filepath.Join(folder, Files[1]), err)
	}
	if source := cmp.Or(string(texts[2]), defaultTemplate(f.settings["chat_template"])); source != "" {
		if f.template, err = jinja.Compile(source); err != nil {
			return nil, fmt.Errorf("the chat template of %s: %w", folder, err)
		}
	}
	return f, nil
}

// defaultTemplate takes a template, or a list of named ones.
func defaultTemplate(setting any) string {
	list, _ := setting.([]any)
	for _, item := range list {
		if named, _ := item.(map[string]any); named["name"] == "default" {
			setting = named["template"]
		}
	}
	source, _ := setting.(string)
	return source
}

// Prompt returns the ids that ask a question. With no template, they are those of a text to continue.
func (f *Format) Prompt(question string) ([]int, error) {
	if f.template == nil {
		return append(f.Start(), f.Encode(question)...), nil
	}
	variables := map[string]any{"messages": []any{map[string]any{"role": "user", "content": question}}, "add_generation_prompt": true}
	for name, value := range f.settings {
		if token, ok := value.(map[string]any); ok {
			value = token["content"]
		}
		if _, ok := value.(string); ok && strings.HasSuffix(name, "_token") {
			variables[name] = value
		}
	}
	text, err := f.template.Render(variables)
	if err != nil {
		return nil, fmt.Errorf("the chat template: %w", err)
	}
	return f.Encode(text), nil
}
