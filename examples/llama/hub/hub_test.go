package hub

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

const commit = "0123456789abcdef0123456789abcdef01234567"

var files = map[string][]byte{"config.json": []byte("{}\n"), "model.bin": bytes.Repeat([]byte("0123456789"), 10000), "other": {1}}

// mock is a hub with one model, and the store to which it redirects for the large file.
type mock struct {
	*httptest.Server
	cache string

	sync.Mutex
	mishaps []mishap // what becomes of the next requests to the store
	ranges  []string // of all of them
}

type mishap func(w http.ResponseWriter, r *http.Request)

func send(w http.ResponseWriter, r *http.Request) {
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(files["model.bin"]))
}

// cutAfter sends so many bytes of the right answer, and then hangs up, or else says no more.
func cutAfter(n int, stalls bool) mishap {
	return func(w http.ResponseWriter, r *http.Request) {
		whole := httptest.NewRecorder()
		send(whole, r)
		maps.Copy(w.Header(), whole.Header())
		w.WriteHeader(whole.Code)
		w.Write(whole.Body.Bytes()[:n])
		if w.(http.Flusher).Flush(); stalls {
			<-r.Context().Done()
		}
	}
}

// short ends early, and gives no length by which that would show.
func short(w http.ResponseWriter, _ *http.Request) { w.Write(files["model.bin"][:5000]) }

func ignoreRange(w http.ResponseWriter, _ *http.Request) { w.Write(files["model.bin"]) }

func newMock(t *testing.T, mishaps ...mishap) *mock {
	m := &mock{cache: t.TempDir(), mishaps: mishaps}
	store := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		m.Lock()
		next := append(m.mishaps, send)
		m.mishaps, m.ranges = next[1:], append(m.ranges, r.Header.Get("Range"))
		m.Unlock()
		next[0](w, r)
	}))
	routes := http.NewServeMux()
	routes.HandleFunc("/api/models/a/b/revision/main", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer mock" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprintf(w, `{"sha": %q, "siblings": [{"rfilename": "config.json"}, {"rfilename": "model.bin"}, {"rfilename": "other"}, {"rfilename": "../up.bin"}]}`, commit)
	})
	routes.HandleFunc("/a/b/resolve/"+commit+"/", func(w http.ResponseWriter, r *http.Request) {
		if name := path.Base(r.URL.Path); name == "model.bin" {
			w.Header().Set("X-Linked-Etag", fmt.Sprintf(`"%x"`, sha256.Sum256(files[name])))
			http.Redirect(w, r, store.URL, http.StatusFound)
		} else {
			http.Redirect(w, r, "/small/"+name, http.StatusTemporaryRedirect)
		}
	})
	routes.HandleFunc("/small/", func(w http.ResponseWriter, r *http.Request) {
		data := files[path.Base(r.URL.Path)]
		w.Header().Set("Etag", fmt.Sprintf(`W/"%x"`, sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(data), data))))
		w.Write(data)
	})
	m.Server = httptest.NewServer(routes)
	t.Cleanup(store.Close)
	t.Cleanup(m.Close)
	for name, value := range map[string]string{"HF_ENDPOINT": m.URL, "HF_HOME": t.TempDir(), "HF_HUB_CACHE": m.cache, "HF_TOKEN": "mock", "HF_HUB_OFFLINE": ""} {
		t.Setenv(name, value)
	}
	return m
}

func (m *mock) path(parts ...string) string {
	return filepath.Join(m.cache, "models--a--b", filepath.Join(parts...))
}

func (m *mock) succeeds(t *testing.T, progress io.Writer) {
	t.Helper()
	folder, err := Download("a/b", progress, "*.json", "*.bin", "*/*.bin")
	if err != nil || folder != m.path("snapshots", commit) {
		t.Errorf("got %q, %v", folder, err)
	}
	for name, want := range files {
		if got, _ := os.ReadFile(filepath.Join(folder, name)); bytes.Equal(got, want) == (name == "other") {
			t.Errorf("%s has %d bytes", name, len(got))
		}
	}
}

func (m *mock) fails(t *testing.T, name, want string) {
	t.Helper()
	if _, err := Download(name, io.Discard, "*.json", "*.bin"); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
	if _, err := os.Stat(m.path("snapshots", commit, "model.bin")); err == nil {
		t.Error("a part of model.bin is taken for the whole")
	}
}

func (m *mock) wasAsked(t *testing.T, ranges ...string) {
	t.Helper()
	if m.Lock(); !slices.Equal(m.ranges, ranges) {
		t.Errorf("the store was asked for %q, want %q", m.ranges, ranges)
	}
	m.Unlock()
}

func TestAFileIsFetchedOnce(t *testing.T) {
	m := newMock(t)
	var progress strings.Builder
	var all sync.WaitGroup
	all.Go(func() { m.succeeds(t, io.Discard) })
	all.Go(func() { m.succeeds(t, io.Discard) })
	all.Wait()
	m.succeeds(t, &progress)
	m.Close()
	m.succeeds(t, &progress)
	m.wasAsked(t, "")
	if ref, _ := os.ReadFile(m.path("refs", "main")); string(ref) != commit || progress.Len() > 0 {
		t.Errorf("refs/main is %q, and the progress %q", ref, &progress)
	}
}

func TestADownloadResumes(t *testing.T) {
	defer func(usual time.Duration) { patience = usual }(patience)
	patience = time.Second
	m := newMock(t, cutAfter(100, false), cutAfter(200, true), cutAfter(300, false), cutAfter(400, false))
	var progress strings.Builder
	m.succeeds(t, &progress)
	m.wasAsked(t, "", "bytes=100-", "bytes=300-", "bytes=600-", "bytes=1000-")
	if !strings.Contains(progress.String(), "model.bin 100%") {
		t.Errorf("the progress is %q", &progress)
	}
}

func TestTheNextRunResumes(t *testing.T) {
	m := newMock(t, cutAfter(700, false), cutAfter(0, false), cutAfter(0, false), cutAfter(0, false))
	m.fails(t, "a/b", "cut off after 700 bytes")
	t.Setenv("HF_HUB_OFFLINE", "1")
	m.fails(t, "a/b", "not in the cache")
	t.Setenv("HF_HUB_OFFLINE", "")
	m.succeeds(t, io.Discard)
	m.wasAsked(t, "", "bytes=700-", "bytes=700-", "bytes=700-", "bytes=700-")
}

func TestADownloadRestarts(t *testing.T) {
	newMock(t, cutAfter(100, false), ignoreRange).succeeds(t, io.Discard)
	newMock(t, short).succeeds(t, io.Discard)
	newMock(t, short, short, short).fails(t, "a/b", "does not have the hash")

	for _, left := range [][]byte{[]byte("wrong"), files["model.bin"], make([]byte, 200000)} {
		m := newMock(t)
		if os.MkdirAll(m.path("blobs"), 0o777) != nil || os.WriteFile(m.path("blobs", fmt.Sprintf("%x.incomplete", sha256.Sum256(files["model.bin"]))), left, 0o666) != nil {
			t.Fatal("cannot write to the cache")
		}
		m.succeeds(t, io.Discard)
	}
}

func TestRefusals(t *testing.T) {
	m := newMock(t)
	m.fails(t, "a/c", "404 Not Found: check the name")
	for _, name := range []string{"", "../b", "./gone", "/a/b", "a/b/c", "a/.."} {
		m.fails(t, name, "neither a folder nor the name of a model")
	}
	t.Setenv("HF_TOKEN", "")
	m.fails(t, "a/b", "set HF_TOKEN")
}
