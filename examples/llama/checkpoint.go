package main

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"

	"github.com/gotile/gotile/tensorfile"
)

// checkpoint gives the file that holds each tensor.
type checkpoint map[string]*tensorfile.File

// openCheckpoint opens a folder's model.safetensors, or the shards that its index lists.
func openCheckpoint(folder string) (checkpoint, error) {
	var index struct {
		Shards map[string]string `json:"weight_map"`
	}
	shards := []string{"model.safetensors"}
	if err := readJSON(filepath.Join(folder, "model.safetensors.index.json"), &index); err == nil {
		shards = slices.Compact(slices.Sorted(maps.Values(index.Shards)))
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	files := checkpoint{}
	for _, shard := range shards {
		if !filepath.IsLocal(shard) {
			files.close()
			return nil, fmt.Errorf("%s: the index names a shard outside the folder: %q", folder, shard)
		}
		f, err := tensorfile.Open(filepath.Join(folder, shard))
		if err != nil {
			files.close()
			return nil, err
		}
		for _, name := range f.Names() {
			files[name] = f
		}
	}
	return files, nil
}

func (c checkpoint) close() {
	for _, f := range c {
		f.Close()
	}
}

// dtype returns the element type of the model, or "".
func (c checkpoint) dtype() string {
	if f := c[embeddingName]; f != nil {
		return f.DType(embeddingName)
	}
	return ""
}
