package ptx

import (
	"strings"
	"testing"
)

const sample = `.version 8.0
.target sm_90a
.address_size 64

.file 1 "a %22b%22%0A%C3%A9.go"
.extern .shared .align 1024 .b8 sm[];
.global .align 4 .u32 table[2] = {1, 2};

.visible .entry k(
	.param .align 8 .b8 header[32],
	.param .u64 map0
)
.reqntid 384, 1, 1
.explicitcluster
{
	.reg .b32 %r<4>;
	.reg .pred %p;
	.local .align 8 .b8 frame[16];
	.loc 1 7 2
	mov.u32 %r0, %tid.x;
again:
	.pragma "nounroll";
	@!%p ld.shared::cta.v2.u32 {%r1, _}, [%r0+-8];
	{
		.reg .f32 t;
		.loc 1 8 0
		add.f32 t, 0f3F800000, 0d3FF0000000000000;
	}
	shfl.sync.idx.b32 %r1|%p, %r1, -1, 0x8000000000000000, !%p;
	cp.async.bulk.tensor [16], [%r1, {%r2, 3}];
	@%p bra again;
ways:
	.branchtargets again, again;
	brx.idx %r0, ways;
	ret;
}
`

func TestPrintsWhatItParses(t *testing.T) {
	m, err := Parse(sample)
	if err != nil {
		t.Fatal(err)
	}
	if got := m.String(); got != sample {
		t.Errorf("got\n%s\nwant\n%s", got, sample)
	}
	if want := "a \"b\"\né.go"; m.Files[0] != want {
		t.Errorf("file is %q, want %q", m.Files[0], want)
	}
}

func TestInlineAssembly(t *testing.T) {
	b, err := ParseBlock("{ .reg .f32 a, b; /* c */ @!$2 fma.rn.f32 $0, $1, -1.5e-1, 0x10U; } // d")
	if err != nil {
		t.Fatal(err)
	}
	var got string
	for in := range b.Instrs {
		in.Rename(func(n Name) Name { return "%r" + n[1:] })
		got += in.String()
	}
	if want := "@!%r2 fma.rn.f32 %r0, %r1, 0dBFC3333333333333, 16;"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSyntaxErrors(t *testing.T) {
	for text, want := range map[string]string{
		"ret":                    "but the text ends",
		"\n\nmov.u32 a b;":       `line 3: want ";", not "b"`,
		"ret; } .entry":          `want an instruction, not "}"`,
		"mov.f32 a, 0f3F80000G;": `want an operand, not "0f3F80000G"`,
		"/* ret;":                "comment is not closed",
		"ld.u32 a, [b+c];":       "offset must be an integer",
		strings.Repeat("{", 200): "blocks nest",
	} {
		if _, err := ParseBlock(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
	for n := range len(sample) {
		if m, err := Parse(sample[:n]); (m == nil) == (err == nil) {
			t.Errorf("the first %d bytes give %v and %v", n, m, err)
		}
	}
}
