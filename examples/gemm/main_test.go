package main

import (
	"errors"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/examples/gemm/kernel"
	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/tile"
)

func TestAnySize(t *testing.T) {
	gotiletest.Run(t, func(t *testing.T, dev *gotile.Device) {
		for _, size := range [][3]int{{128, 256, 64}, {136, 264, 328}, {130, 37, 70}, {1, 1, 1}, {0, 8, 8}, {8, 0, 8}, {8, 8, 0}} {
			g := randomGemm(dev, size[0], size[1], size[2])
			for _, k := range []tile.Kernel{g, kernel.Whole(g)} {
				stale := slices.Repeat([]tile.BF16{tile.Convert[tile.BF16](math.NaN())}, g.Out.Len())
				if err := errors.Join(gotile.Write(g.Out, stale), dev.Run(k), check(g, math.MaxInt)); err != nil {
					t.Errorf("%T of %v: %v", k, size, err)
				}
			}
		}
	})
}

func hopperPTX(t *testing.T, k tile.Kernel) string {
	t.Helper()
	program, err := gotile.Compile(k, "sm_90a")
	if err != nil {
		t.Fatal(err)
	}
	return program.PTX()
}

func TestUsesHoppersFastPath(t *testing.T) {
	ptx := hopperPTX(t, randomGemm(gotiletest.Open(t, "cpu"), 256, 256, 256))
	for _, instruction := range []string{"cp.async.bulk.tensor", "mbarrier.try_wait", "wgmma.mma_async"} {
		if !strings.Contains(ptx, instruction) {
			t.Errorf("the PTX has no %s", instruction)
		}
	}
}

func TestViewsCostNothing(t *testing.T) {
	g := randomGemm(gotiletest.Open(t, "cpu"), 256, 256, 256)
	views, whole := mainLoop(hopperPTX(t, g)), mainLoop(hopperPTX(t, kernel.Whole(g)))
	if len(views) == 0 || !slices.Equal(views, whole) {
		t.Errorf("the main loop with views is\n%v\nand on whole arrays is\n%v", views, whole)
	}
}

// statement matches a label, or an instruction and its first operand.
var statement = regexp.MustCompile(`(?m)^\s*(?:([\w$]+):|(?:@\S+\s+)?([a-z][\w.:]*)\s*([\w$]*))`)

// mainLoop returns the instructions, without operands, of the shortest loop that holds a wgmma.
func mainLoop(ptx string) (loop []string) {
	var instructions []string
	labels, lastProduct := map[string]int{}, -1
	for _, match := range statement.FindAllStringSubmatch(ptx, -1) {
		label, name, operand := match[1], match[2], match[3]
		if label != "" {
			labels[label] = len(instructions)
			continue
		}
		if strings.HasPrefix(name, "wgmma.mma_async") {
			lastProduct = len(instructions)
		}
		instructions = append(instructions, name)
		if start, backward := labels[operand]; backward && strings.HasPrefix(name, "bra") && start <= lastProduct {
			if body := instructions[start:]; loop == nil || len(body) < len(loop) {
				loop = body
			}
		}
	}
	return loop
}
