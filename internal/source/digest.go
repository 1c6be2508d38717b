package source

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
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
	file := func(name string, text []byte) { fmt.Fprintf(h, "%q %d\n%s", name, len(text), text) }
	for _, importPath := range library.Paths {
		texts := library.Files(importPath)
		for _, name := range slices.Sorted(maps.Keys(texts)) {
			file(name, texts[name])
		}
	}
	for _, importPath := range slices.Sorted(maps.Keys(store.registered)) {
		for _, r := range store.registered[importPath] {
			fmt.Fprintf(h, "%q %q %q\n", importPath, r.dir, r.caller.Filename)
			names, _ := fs.Glob(r.files, "*.go") // what cannot be read cannot be compiled either
			for _, name := range names {
				text, _ := fs.ReadFile(r.files, name)
				file(name, text)
			}
		}
	}
	store.digest = h.Sum(nil)
	return [sha256.Size]byte(store.digest)
}
