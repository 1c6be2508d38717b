package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/gotile/gotile/internal/toolstest"
)

// TestMain lets the test binary stand in for the command.
func TestMain(m *testing.M) {
	if os.Getenv("GOTILE_TEST_COMMAND") != "" {
		main()
		return
	}
	os.Setenv("GOTILE_TEST_COMMAND", "1")
	m.Run()
}

func run(t *testing.T, name string, args ...string) (stdout, stderr string, code int) {
	t.Helper()
	toolstest.Need(t, "go")
	var out, errs strings.Builder
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = "testdata", &out, &errs
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return out.String(), errs.String(), cmd.ProcessState.ExitCode()
}

var self, _ = os.Executable()

func TestCommands(t *testing.T) {
	for _, c := range []struct {
		args string
		code int
		want string // in standard output, or after a failure in standard error
	}{
		{"--help", 0, `(?s)check.*ptx.*explain.*export.*devices.*layout`},
		{"explain --help", 0, `--html`},
		{"--version", 0, `^gotile `},
		{"help export", 0, `--package-version`},
		{"version", 0, `^gotile `},
		{"", 2, `(?s)^Usage: gotile <command>.*expected one of`},
		{"ptx ./good", 2, `(?s)^Usage: gotile ptx .*expected "<kernel>"`},
		{"ptx ./good Sum --rank 9", 2, `--rank must be one of`},
		{"frobnicate", 2, `unexpected argument frobnicate`},
		{"ptx ./good Sum --target sm_70", 2, `sm_90a`},
		{"export ./good", 2, `--python`},
		{"report --cases (", 2, `--cases: .*missing closing`},

		{"devices", 0, `(?s)\ncpu .*\nsim +sm_90a.*The default is`},
		{"devices", 0, `\ncuda:0 |\ncuda(:0)? is not usable: \w`},

		{"report --device sim:sm_120a --cases ^types/bf16", 0, `(?s)^\x60{3}\ngotile .*sm_120a code\n.*Of (\d+) conformance cases, [1-9]\d* pass, 0 fail.*sm_120a +sm_80\ncopy .*attention.*PASS\n\x60{3}\n$`},

		{"layout (2,3):(3,1)", 0, `^\(2,3\):\(3,1\)\n  \| 0 1 2\n--\+-+\n0 \| 0 1 2\n1 \| 3 4 5\n$`},
		{"layout 4:2", 0, `\n0 \| 0 2 4 6\n$`},
		{"layout (2,4):(4,1) --swizzle 1,0,2", 0, `\n1 \| 5 4 7 6\n$`},
		{"layout layout.Complement(4:2,24)", 0, `^\(2,3\):\(1,8\)\n`},
		{"layout Coalesce(Compose((4,8):(8,1),ByMode(2:1,4:2)))", 0, `^\(2,4\):\(8,2\)\n`},
		{"layout --svg 2:7", 0, `(?s)^<svg .*>7</text>\n</svg>\n$`},
		{"layout (2,3):(3", 1, `^gotile: layout`},
		{"layout Compose(4:1)", 1, `takes 2 arguments`},
		{"layout Square(4:1)", 1, `no function Square.*Coalesce`},
		{"layout 1000000000:1", 1, `at most 65536`},
		{"layout 4:1 --swizzle 1,2", 2, `three numbers`},

		{"ptx ./program scale[tile.BF16] op=addConst op.n=12_345 Lists=1d --rank 1 --target sm_80", 0, `(?s)^[^!]*\.target sm_80.*\.reqntid 64.*12345`},
		{"explain ../../../examples/gemm/kernel Gemm TM=64 TN=64 TK=64 X=100x37", 0, `gemm.go:\d+: acc = .*\n(\t.*\n)*\t.*16 bytes`},
		{"ptx ./good Sum X=3d", 1, `(?s)^\S*good.go:\d+:\d+: .*the constant Width is 0.*not named have rank 2`},
		{"ptx ./good/good.go Sum", 1, `name the folder`},
		{"ptx ./good Sum Widht=64", 1, `^gotile: Widht=64: .*no field Widht`},
		{"ptx ./good Summ", 1, `no kernel Summ: it has .*Sum`},
		{"ptx ./program scale", 1, `generic`},
		{"ptx ./program scale[string]", 1, `string does not satisfy`},
		{"ptx ./absent Sum", 1, `absent`},

		{"export --python ./good --name my-kernels", 1, `no name for a Python package`},
		{"export --python ./good --package-version one", 1, `no version`},
		{"export --python ./helper", 1, `exports no kernel`},
	} {
		t.Run(c.args, func(t *testing.T) {
			stdout, stderr, code := run(t, self, strings.Fields(c.args)...)
			shown := stdout
			if c.code != 0 {
				shown = stderr
			}
			if code != c.code || !regexp.MustCompile(c.want).MatchString(shown) {
				t.Errorf("want exit code %d and %s, got %d and\n%.2000s%s", c.code, c.want, code, stdout, stderr)
			}
		})
	}
}

func TestAReportOnNoCaseFails(t *testing.T) {
	report, _, code := run(t, self, "report", "--device", "sim", "--cases", "nothing-at-all")
	if code != failure || !strings.Contains(report, "no case matches") {
		t.Errorf("exit code %d, and\n%s", code, report)
	}
}

func TestAReportThatIsCutShort(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs Linux")
	}
	// This go command "builds" a script, which is quicker than the cases.
	bin, scratch := t.TempDir(), t.TempDir()
	const builder = "#!/bin/sh\nwhile [ \"$1\" != -o ]; do shift; done; printf '#!/bin/sh\\n%s' \"$SCRIPT\" >$2; chmod +x $2"
	if err := os.WriteFile(filepath.Join(bin, "go"), []byte(builder), 0o777); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	t.Setenv("TMPDIR", scratch)
	for script, want := range map[string]string{"kill -KILL $$": "killed", "kill -TERM $PPID; exec sleep 60": "terminated"} {
		t.Setenv("SCRIPT", script)
		_, stderr, code := run(t, self, "report")
		if left, _ := os.ReadDir(scratch); code != failure || !strings.Contains(stderr, want) || len(left) > 0 {
			t.Errorf("%s: exit code %d, %v left, and\n%s", script, code, left, stderr)
		}
	}
}

// checkReport compares a report with the comments `// want PATTERN` in some folders of testdata.
func checkReport(t *testing.T, report string, folders ...string) {
	got := map[string]string{}
	for _, m := range regexp.MustCompile(`(?m)^\S*?(\w+\.go:\d+):\d+: (.*)`).FindAllStringSubmatch(report, -1) {
		got[m[1]] += m[2]
	}
	var names []string
	for _, folder := range folders {
		more, _ := filepath.Glob(filepath.Join("testdata", folder, "*.go"))
		names = append(names, more...)
	}
	for _, name := range names {
		text, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		for i, line := range strings.Split(string(text), "\n") {
			at := filepath.Base(name) + ":" + strconv.Itoa(i+1)
			if _, want, ok := strings.Cut(line, "// want "); ok {
				if !regexp.MustCompile(want).MatchString(got[at]) {
					t.Errorf("%s: got %q, want %s", at, got[at], want)
				}
				delete(got, at)
			}
		}
	}
	if len(got) > 0 {
		t.Errorf("unwanted reports: %q", got)
	}
}

var checked = []string{"./good", "./bad", "./helper", "./unregistered", "./program", "./partial", "./hiding", "./mutable"}

func TestCheck(t *testing.T) {
	_, report, code := run(t, self, append([]string{"check"}, checked...)...)
	if checkReport(t, report, checked...); code != failure {
		t.Errorf("exit code %d", code)
	}
}

func TestVetTool(t *testing.T) {
	_, report, code := run(t, "go", append([]string{"vet", "-vettool", self}, checked...)...)
	if checkReport(t, report, checked...); code == 0 {
		t.Error("go vet succeeded")
	}
}

func TestCheckAcceptsTheProjectsKernels(t *testing.T) {
	if stdout, stderr, code := run(t, self, "check", "../../../ops/...", "../../../examples/..."); code != 0 || stdout+stderr != "" {
		t.Errorf("exit code %d\n%s%s", code, stdout, stderr)
	}
}

func TestTheManualsCommands(t *testing.T) {
	toolstest.Need(t, "go", "sh")
	manual, err := os.ReadFile("../../docs/command.md")
	if err != nil {
		t.Fatal(err)
	}
	sh := toolstest.Shell{Dir: "../..", Env: []string{"GOTILE=" + self, "PAGES=" + t.TempDir()}}
	for _, m := range regexp.MustCompile(`(?m)^gotile ((?:ptx|explain|layout) .*)`).FindAllStringSubmatch(string(manual), -1) {
		out := sh.Run(t, "sh", "-c", `"$GOTILE" `+strings.Replace(m[1], "-o ", `-o "$PAGES"/`, 1))
		if strings.HasPrefix(m[1], "layout '") && !strings.Contains(string(manual), out) {
			t.Errorf("the manual does not show\n%s", out)
		}
	}
}
