package main

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/gotile/gotile/tensorfile"
)

// checkpoint gives the file that holds each tensor.
type checkpoint map[string]*tensorfile.File

// openCheckpoint opens a folder's model.safetensors or, failing that, the shards that its index lists.
func openCheckpoint(folder string) (checkpoint, error) {
	shards, err := shardsOf(folder)
	if err != nil {
		return nil, err
	}
	files := checkpoint{}
	for _, shard := range shards {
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

func shardsOf(folder string) ([]string, error) {
	const whole = "model.safetensors"
	if _, err := os.Stat(filepath.Join(folder, whole)); err == nil {
		return []string{whole}, nil
	}
	var index struct {
		Shards map[string]string `json:"weight_map"`
	}
	if err := readJSON(filepath.Join(folder, whole+".index.json"), &index); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s has neither %s nor %[2]s.index.json; weights in other formats are not read", folder, whole)
	} else if err != nil {
		return nil, err
	}
	for _, shard := range index.Shards {
		if !filepath.IsLocal(shard) {
			return nil, fmt.Errorf("%s: the index names a shard outside the folder: %q", folder, shard)
		}
	}
	return slices.Compact(slices.Sorted(maps.Values(index.Shards))), nil
}

func (c checkpoint) close() {
	for _, f := range c {
		f.Close()
	}
}
