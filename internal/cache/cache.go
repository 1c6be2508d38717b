// Package cache keeps values on disk between runs. It never fails: an entry
// that cannot be written, read or trusted is a miss.
package cache

import (
	"bytes"
	"crypto/sha256"
	"encoding/gob"
	"encoding/hex"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// maxBytes bounds a cache. Each of its folders is bounded alone, so that a write lists few files.
const (
	maxBytes    = 512 << 20
	folders     = 64
	folderBytes = maxBytes / folders
	blockBytes  = 4096 // the least that a file takes

	suffix = ".gotile" // nothing else is ever removed
)

// Dir is the folder of a cache. The empty Dir keeps nothing.
type Dir string

// Default is $GOTILE_CACHE, unless that is "off", or else a folder in the user's cache.
func Default() Dir {
	switch dir := os.Getenv("GOTILE_CACHE"); dir {
	case "off":
		return ""
	case "":
		if dir, err := os.UserCacheDir(); err == nil {
			return Dir(filepath.Join(dir, "gotile"))
		}
		return ""
	default:
		return Dir(dir)
	}
}

// Key names an entry.
type Key [sha256.Size]byte

// KeyOf is the key for the given parts in this build of the program, which holds the compiler.
func KeyOf(parts ...string) Key { return sha256.Sum256(fmt.Appendf(nil, "%q %q", buildID(), parts)) }

func (d Dir) usable() bool { return d != "" && buildID() != "" }

func (d Dir) path(k Key) string {
	return filepath.Join(string(d), fmt.Sprintf("%02d", k[0]%folders), hex.EncodeToString(k[:])+suffix)
}

// checksum starts each entry. It covers the key too, so that an entry is good only under its own name.
func checksum(k Key, payload []byte) []byte {
	h := sha256.New()
	h.Write(k[:])
	h.Write(payload)
	return h.Sum(nil)
}

// Get reads the entry for k into what value points to, and reports whether it could.
func (d Dir) Get(k Key, value any) bool {
	if !d.usable() {
		return false
	}
	path := d.path(k)
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() > folderBytes {
		return false
	}
	data, err := os.ReadFile(path)
	if err != nil || len(data) < sha256.Size || !bytes.Equal(data[:sha256.Size], checksum(k, data[sha256.Size:])) {
		return false
	}
	if now := time.Now(); now.Sub(info.ModTime()) > time.Hour {
		os.Chtimes(path, now, now) // the least recently used go first
	}
	return gob.NewDecoder(bytes.NewReader(data[sha256.Size:])).Decode(value) == nil
}

// Put tries to store value under k.
func (d Dir) Put(k Key, value any) {
	var payload bytes.Buffer
	if !d.usable() || gob.NewEncoder(&payload).Encode(value) != nil {
		return
	}
	data := append(checksum(k, payload.Bytes()), payload.Bytes()...)
	folder := filepath.Dir(d.path(k))
	if len(data) > folderBytes || os.MkdirAll(folder, 0o700) != nil {
		return
	}
	trim(folder, folderBytes-int64(len(data)))
	f, err := os.CreateTemp(folder, "new-*"+suffix)
	if err != nil {
		return
	}
	_, err = f.Write(data)
	if f.Close() != nil || err != nil || os.Rename(f.Name(), d.path(k)) != nil {
		os.Remove(f.Name())
	}
}

// trim removes the oldest entries, and what killed writers left, until the rest fit.
func trim(folder string, room int64) {
	entries, _ := os.ReadDir(folder)
	var files []fs.FileInfo
	for _, e := range entries {
		if info, err := e.Info(); err == nil && strings.HasSuffix(e.Name(), suffix) {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, f := range files {
		if room -= max(f.Size(), blockBytes); room < 0 {
			os.Remove(filepath.Join(folder, f.Name()))
		}
	}
}
