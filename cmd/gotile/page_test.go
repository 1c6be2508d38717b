package main

import (
	"encoding/json"
	"html"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gotile/gotile/internal/toolstest"
)

// visitor uses the page as a reader would, and leaves what it saw in the title.
const visitor = `<script>{
onerror = (message, file, line) => { document.title = line + ": " + message; };
const lines = (pane, which = "") => [...document.querySelectorAll("#" + pane + " .line" + which)];
const chosen = pane => lines(pane, ".chosen").map(line => line.textContent);
lines("source").find(line => line.textContent.includes(".Load(")).click();
const seen = {Source: lines("source").map(line => line.textContent), Front: chosen("stage"), PTX: chosen("ptx")};
const canvas = document.querySelector("canvas"), box = canvas.getBoundingClientRect();
seen.Colours = new Set(new Uint32Array(canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.buffer)).size;
canvas.dispatchEvent(new MouseEvent("mousemove", {clientX: box.left + 2, clientY: box.top + 2}));
seen.Caption = document.querySelector("figcaption").textContent;
const stages = document.querySelector("select");
stages.selectedIndex = [...stages.options].findIndex(option => option.text.endsWith("lower"));
stages.dispatchEvent(new Event("change"));
seen.Lower = chosen("stage");
lines("ptx").find(line => line.textContent.includes("st.global")).click();
seen.Stored = chosen("source");
seen.Injected = "injected" in window || document.querySelector("img, b") !== null;
document.title = JSON.stringify(seen);
}</script>`

func TestPageInABrowser(t *testing.T) {
	toolstest.Need(t, "chromium")
	page, stderr, code := run(t, self, "explain", "--html", "./good", "Sum", "Width=256", "Out=1d")
	if code != 0 {
		t.Fatal(stderr)
	}
	dir := t.TempDir()
	address := url.URL{Scheme: "file", Path: filepath.Join(dir, "page.html")}
	toolstest.Write(t, address.Path, page+visitor)
	flags := strings.Fields("--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync --dump-dom")
	if os.Geteuid() == 0 {
		flags = append(flags, "--no-sandbox")
	}
	dom := toolstest.Shell{}.Run(t, "chromium", append(flags, "--user-data-dir="+dir, address.String())...)
	var seen struct {
		Source, Front, Lower, PTX, Stored []string
		Caption                           string
		Colours                           int
		Injected                          bool
	}
	title := regexp.MustCompile(`<title>(.*)</title>`).FindStringSubmatch(dom)
	if title == nil || json.Unmarshal([]byte(html.UnescapeString(title[1])), &seen) != nil {
		t.Fatalf("the page's script failed, and the title is %q", title)
	}

	source, err := os.ReadFile("testdata/good/good.go")
	if err != nil {
		t.Fatal(err)
	}
	if shown := strings.Join(seen.Source, "\n") + "\n"; shown != string(source) || seen.Injected {
		t.Errorf("the source did not stay text (injected: %v):\n%s", seen.Injected, shown)
	}
	for want, lines := range map[string][]string{"tileload": seen.Front, "global": seen.Lower, "ld.global": seen.PTX, ".Store(": seen.Stored} {
		if !slices.ContainsFunc(lines, func(line string) bool { return strings.Contains(line, want) }) {
			t.Errorf("none of the linked lines has %s: %q", want, lines)
		}
	}
	if seen.Colours < 32 || !strings.HasSuffix(seen.Caption, "row 0, column 0: warp 0, lane 0, register 0") {
		t.Errorf("the layout has %d colours and the caption %q", seen.Colours, seen.Caption)
	}
}
