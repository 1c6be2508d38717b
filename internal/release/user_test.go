package release

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	gomodule "golang.org/x/mod/module"
	"golang.org/x/mod/zip"

	"github.com/gotile/gotile/internal/toolstest"
)

const version = "v0.1.0"

// TestNewUser releases the working tree, and builds testdata/user on it in a module of its own. It needs no network.
func TestNewUser(t *testing.T) {
	toolstest.Need(t, "go", "git")
	if _, err := os.Stat(root + "/.git"); err != nil || runtime.GOOS == "windows" {
		t.Skip("needs a git checkout, on Unix")
	}
	repository := tagRelease(t)
	downloads := "file://" + strings.TrimSpace(toolstest.Shell{}.Run(t, "go", "env", "GOMODCACHE")) + "/cache/download"
	t.Run("git", func(t *testing.T) {
		buildAndRun(t, "GOPROXY="+downloads, "GONOPROXY="+module, "GIT_ALLOW_PROTOCOL=file",
			"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://"+repository+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module)
	})
	t.Run("zip", func(t *testing.T) {
		buildAndRun(t, "GOPROXY=file://"+proxyOf(t, repository)+","+downloads, "GONOPROXY=none")
	})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// tagRelease returns a new repository that holds what git would commit of the working tree.
func tagRelease(t *testing.T) string {
	tree, err := filepath.Abs(root)
	must(t, err)
	git := toolstest.Shell{Dir: t.TempDir(), Env: []string{"GIT_CONFIG_GLOBAL=" + os.DevNull}}
	git.Run(t, "git", "init", "-q")
	git.Run(t, "git", "--work-tree", tree, "add", "-A")
	git.Run(t, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-q", "-m", "Release")
	git.Run(t, "git", "tag", version)
	return git.Dir
}

// proxyOf returns a folder that serves the release as a module proxy does.
func proxyOf(t *testing.T, repository string) string {
	proxy := t.TempDir()
	dir := filepath.Join(proxy, module, "@v")
	must(t, os.MkdirAll(dir, 0o777))
	var archive bytes.Buffer
	must(t, zip.CreateFromVCS(&archive, gomodule.Version{Path: module, Version: version}, repository, version, ""))
	toolstest.Write(t, filepath.Join(dir, version+".zip"), archive.String())
	toolstest.Write(t, filepath.Join(dir, version+".mod"), toolstest.Shell{Dir: repository}.Run(t, "git", "show", version+":go.mod"))
	toolstest.Write(t, filepath.Join(dir, version+".info"), `{"Version":"`+version+`"}`)
	toolstest.Write(t, filepath.Join(dir, "list"), version+"\n")
	return proxy
}

const wantOutput = `[[ 2.  4.]
 [ 6. 10.]]
example.com/user/kernels/kernels.go:30: index 7 is out of range for axis 0 of extent 2 (block [0 0 0])
example.com/user/kernels/kernels.go:29:13: the array has rank 1, so Tiled needs one extent for each axis, and got 2
	squares := k.X.Tiled(2, 2)
`

func buildAndRun(t *testing.T, env ...string) {
	sources, binary := t.TempDir(), filepath.Join(t.TempDir(), "user")
	sh := toolstest.Shell{Dir: filepath.Join(sources, "user"), Env: append(env,
		"GOMODCACHE="+filepath.Join(sources, "modules"), "GOFLAGS=-modcacherw", "GOSUMDB=off", "GOWORK=off", "CGO_ENABLED=0")}
	must(t, os.CopyFS(sh.Dir, os.DirFS("testdata/user")))
	sh.Run(t, "go", "mod", "init", "example.com/user")
	sh.Run(t, "go", "get", module+"@"+version)
	sh.Run(t, "go", "build", "-trimpath", "-o", binary)
	for _, dep := range regexp.MustCompile(`\tdep\t(\S+)`).FindAllStringSubmatch(sh.Run(t, "go", "version", "-m", binary), -1) {
		if !slices.Contains([]string{module, "github.com/ebitengine/purego", "github.com/x448/float16", "golang.org/x/sys"}, dep[1]) {
			t.Errorf("the program links %s", dep[1])
		}
	}

	must(t, os.RemoveAll(sources))
	for _, device := range []string{"", "sim"} {
		bare := toolstest.Shell{Dir: filepath.Dir(binary), Env: []string{"PATH=", "GOROOT=/absent", "GOTILE_CACHE=off", "GOTILE_DEVICE=" + device}}
		if got := bare.Run(t, binary); !strings.HasPrefix(got, wantOutput) {
			t.Errorf("on device %q the program prints\n%s\nwant\n%s", device, got, wantOutput)
		}
	}
}
