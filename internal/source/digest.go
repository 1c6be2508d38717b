package source

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"github.com/gotile/gotile/internal/source/library"
)

// Digest changes with anything that this package could tell the compiler. It parses nothing.
func Digest() [sha256.Size]byte {
	store.Lock()
	defer store.Unlock()
	if store.digest != nil {
		return [sha256.Size]byte(store.digest)
	}
	h, b := sha256.New(), thisBuild()
	fmt.Fprintln(h, b.main, b.context.GOOS, b.context.GOARCH, b.context.CgoEnabled, b.context.BuildTags, b.context.ToolTags, b.context.ReleaseTags)
	hash := func(texts map[string][]byte) {
		for _, name := range slices.Sorted(maps.Keys(texts)) {
			fmt.Fprintf(h, "%q %d\n%s", name, len(texts[name]), texts[name])
		}
	}
	for _, importPath := range library.Paths {
		hash(library.Files(importPath))
	}
	for _, importPath := range slices.Sorted(maps.Keys(store.registered)) {
		for _, r := range store.registered[importPath] {
			fmt.Fprintf(h, "%q %q %q\n", importPath, r.dir, r.caller.Filename)
			texts, _ := r.texts() // what cannot be read cannot be compiled either
			hash(texts)
		}
	}
	store.digest = h.Sum(nil)
	return [sha256.Size]byte(store.digest)
}
