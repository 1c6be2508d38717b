package hub

import (
	"cmp"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
)

// patience is how long the hub may be silent.
var patience = 30 * time.Second

// A refusal is an HTTP status that brings no file.
type refusal int

func (r refusal) Error() string {
	text := fmt.Sprintf("the hub answers %d %s", int(r), http.StatusText(int(r)))
	if r == http.StatusUnauthorized || r == http.StatusForbidden || r == http.StatusNotFound {
		text += ": check the name, and set HF_TOKEN if the model is gated or private"
	}
	return text
}

// passing reports whether the trouble is the hub's own.
func (r refusal) passing() bool { return r >= 500 || r == http.StatusTooManyRequests }

// ask sends a request for what follows the first offset bytes.
func (r repo) ask(ctx context.Context, client *http.Client, method, from string, offset int64) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, r.endpoint+from, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept-Encoding", "identity")
	if r.token != "" {
		request.Header.Set("Authorization", "Bearer "+r.token) // net/http keeps it from other hosts
	}
	if offset > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", offset))
	}
	answer, err := client.Do(request)
	if err == nil && answer.StatusCode >= 400 {
		answer.Body.Close()
		return nil, refusal(answer.StatusCode)
	}
	return answer, err
}

// hashOf asks the hub itself, and not the store to which it sends those who want a large file.
func (r repo) hashOf(from string) (string, error) {
	client := &http.Client{Timeout: patience, CheckRedirect: func(next *http.Request, before []*http.Request) error {
		if next.URL.Host != before[0].URL.Host || len(before) > 10 {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	answer, err := r.ask(context.Background(), client, "HEAD", from, 0)
	if err != nil {
		return "", err
	}
	answer.Body.Close()
	hash := strings.Trim(strings.TrimPrefix(cmp.Or(answer.Header.Get("X-Linked-Etag"), answer.Header.Get("Etag")), "W/"), `"`)
	if !isHash(hash) {
		return "", fmt.Errorf("the hub gives no hash to check it by, but %q", hash)
	}
	return hash, nil
}

// download fills a file beside the blob, which gets the blob's name only once it has that hash.
// What an earlier try or run has left there is continued, or else thrown away.
func (r repo) download(blob, from string) (err error) {
	part := blob + ".incomplete"
	for failures, most := 0, int64(0); failures < 3; failures++ {
		var size int64
		size, err = r.resume(part, from)
		if err == nil || err == refusal(http.StatusRequestedRangeNotSatisfiable) { // nothing is left to send
			if err = verify(part, filepath.Base(blob)); err == nil {
				return os.Rename(part, blob)
			}
			os.Remove(part)
		} else if size > most { // a try that got further is no failure
			failures, most = failures-1, size
		}
	}
	return err
}

// resume appends the rest of a file to part, and returns the size that part then has.
func (r repo) resume(part, from string) (size int64, err error) {
	f, err := os.OpenFile(part, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	if size, err = f.Seek(0, io.SeekEnd); err != nil {
		return 0, err
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	silence := watchdog{time.AfterFunc(patience, func() { cancel(fmt.Errorf("the hub has sent nothing for %v", patience)) })}
	defer silence.Stop()
	answer, err := r.ask(ctx, http.DefaultClient, "GET", from, size)
	if err != nil {
		return size, err
	}
	defer answer.Body.Close()
	if answer.StatusCode != http.StatusPartialContent { // it starts over
		if size, err = 0, f.Truncate(0); err != nil {
			return 0, err
		}
	}

	total := answer.ContentLength
	if total >= 0 {
		total += size
	}
	bar := progressbar.NewOptions64(total, progressbar.OptionSetWriter(r.progress), progressbar.OptionSetDescription(path.Base(from)),
		progressbar.OptionShowBytes(true), progressbar.OptionShowCount(), progressbar.OptionThrottle(100*time.Millisecond))
	defer fmt.Fprintln(r.progress)
	defer bar.Exit()
	bar.Set64(size)
	n, err := io.Copy(io.MultiWriter(io.NewOffsetWriter(f, size), bar, silence), answer.Body)
	if err != nil {
		return size + n, fmt.Errorf("the download was cut off after %d bytes, and the next run resumes it: %w", size+n, err)
	}
	return size + n, f.Sync()
}

// watchdog is a timer that each write sets back.
type watchdog struct{ *time.Timer }

func (w watchdog) Write(p []byte) (int, error) {
	w.Reset(patience)
	return len(p), nil
}

// verify checks a large file against its SHA-256, and a small one against its name in git.
func verify(name, want string) error {
	f, err := os.Open(name)
	if err != nil {
		return err
	}
	defer f.Close()
	hash := sha256.New()
	if len(want) == 2*sha1.Size {
		info, err := f.Stat()
		if err != nil {
			return err
		}
		hash = sha1.New()
		fmt.Fprintf(hash, "blob %d\x00", info.Size())
	}
	if _, err := io.Copy(hash, f); err != nil {
		return err
	}
	if fmt.Sprintf("%x", hash.Sum(nil)) != want {
		return errors.New("what the hub sent does not have the hash that it gave")
	}
	return nil
}
