// Package hub fetches the files of a model from Hugging Face, into the cache that its Python client uses.
//
// It follows that client's variables: HF_HUB_CACHE, HF_HOME, HF_ENDPOINT, HF_TOKEN and HF_HUB_OFFLINE.
package hub

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2/maybe"
)

var (
	isName = regexp.MustCompile(`^(\w[\w.-]*/)?\w[\w.-]*$`).MatchString
	isHash = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`).MatchString
)

// repo is a model on the hub, and its place in the cache.
type repo struct {
	name, endpoint, token string
	cache, folder         string // the folder is the model's, within the cache
	progress              io.Writer
}

// Download returns a folder with those files of a model that match a pattern, as in [path.Match]. It
// fetches those that are missing, and draws their progress. Where the hub cannot be reached, it returns what the cache has.
func Download(name string, progress io.Writer, patterns ...string) (string, error) {
	r, err := open(name, progress)
	if err != nil {
		return "", err
	}
	ref := r.path("refs", "main")
	commit, files, err := r.list()
	if refused, ok := errors.AsType[refusal](err); err != nil && (!ok || refused.passing()) {
		if known, _ := os.ReadFile(ref); isHash(string(known)) {
			return r.path("snapshots", string(known)), nil
		}
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	for _, file := range files {
		if slices.ContainsFunc(patterns, func(pattern string) bool { ok, _ := path.Match(pattern, file); return ok }) {
			if err := r.fetch(commit, file); err != nil {
				return "", fmt.Errorf("%s of %s: %w", file, name, err)
			}
		}
	}
	return r.path("snapshots", commit), cmp.Or(os.MkdirAll(filepath.Dir(ref), 0o777), maybe.WriteFile(ref, []byte(commit), 0o666))
}

func open(name string, progress io.Writer) (repo, error) {
	if !isName(name) {
		return repo{}, fmt.Errorf("%q is neither a folder nor the name of a model, such as owner/model", name)
	}
	user, err := os.UserHomeDir()
	if err != nil && cmp.Or(os.Getenv("HF_HUB_CACHE"), os.Getenv("HF_HOME"), os.Getenv("XDG_CACHE_HOME")) == "" {
		return repo{}, fmt.Errorf("%w: set HF_HOME to a folder for models", err)
	}
	home := cmp.Or(os.Getenv("HF_HOME"), filepath.Join(cmp.Or(os.Getenv("XDG_CACHE_HOME"), filepath.Join(user, ".cache")), "huggingface"))
	saved, _ := os.ReadFile(filepath.Join(home, "token")) // by "hf auth login"
	return repo{
		name:     name,
		endpoint: strings.TrimSuffix(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"), "/"),
		token:    strings.TrimSpace(cmp.Or(os.Getenv("HF_TOKEN"), string(saved))),
		cache:    cmp.Or(os.Getenv("HF_HUB_CACHE"), filepath.Join(home, "hub")),
		folder:   "models--" + strings.ReplaceAll(name, "/", "--"),
		progress: progress,
	}, nil
}

func (r repo) path(parts ...string) string {
	return filepath.Join(r.cache, r.folder, filepath.Join(parts...))
}

// list returns the newest commit, and its files.
func (r repo) list() (commit string, files []string, err error) {
	if slices.Contains([]string{"1", "on", "yes", "true"}, strings.ToLower(os.Getenv("HF_HUB_OFFLINE"))) {
		return "", nil, errors.New("it is not in the cache, and HF_HUB_OFFLINE is set")
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	answer, err := r.ask(ctx, http.DefaultClient, "GET", "/api/models/"+r.name+"/revision/main", 0)
	if err != nil {
		return "", nil, err
	}
	defer answer.Body.Close()
	var info struct {
		SHA      string
		Siblings []struct{ RFileName string }
	}
	if err := json.NewDecoder(answer.Body).Decode(&info); err != nil || !isHash(info.SHA) {
		return "", nil, fmt.Errorf("%s gave no list of files", r.endpoint)
	}
	for _, file := range info.Siblings {
		if filepath.IsLocal(file.RFileName) {
			files = append(files, file.RFileName)
		}
	}
	return info.SHA, files, nil
}

// fetch links a file of a commit to its blob, which is named by its hash.
func (r repo) fetch(commit, file string) error {
	link := r.path("snapshots", commit, file)
	if _, err := os.Stat(link); err == nil {
		return nil
	}
	from := "/" + r.name + "/resolve/" + commit + "/" + (&url.URL{Path: file}).EscapedPath()
	hash, err := r.hashOf(from)
	if err != nil {
		return err
	}
	blob, lock := r.path("blobs", hash), flock.New(filepath.Join(r.cache, ".locks", r.folder, hash+".lock"))
	for _, name := range []string{link, blob, lock.Path()} {
		err = cmp.Or(err, os.MkdirAll(filepath.Dir(name), 0o777))
	}
	if err = cmp.Or(err, lock.Lock()); err != nil {
		return err
	}
	defer lock.Unlock()
	if _, err := os.Stat(link); err == nil { // another program was quicker
		return nil
	}
	if _, err := os.Stat(blob); err != nil {
		if err := r.download(blob, from); err != nil {
			return err
		}
	}
	os.Remove(link) // if it dangles
	if relative, err := filepath.Rel(filepath.Dir(link), blob); err != nil || os.Symlink(relative, link) != nil {
		return os.Rename(blob, link) // Windows may allow no links
	}
	return nil
}
