package engine

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/gotile/gotile/internal/device/cuda"
	"github.com/gotile/gotile/internal/target"
)

func TestChooseTarget(t *testing.T) {
	for _, c := range []struct {
		capability, driver int
		asked, failing     string
		want, tested       string
	}{
		{80, 12030, "", "", "sm_80", ""},
		{86, 12030, "", "", "sm_86", ""},
		{89, 12040, "", "", "sm_89", "sm_89"},
		{89, 12030, "", "", "sm_86", ""},
		{90, 12030, "", "", "sm_90a", ""},
		{100, 13000, "", "", "sm_100a", "sm_100a"},
		{100, 13000, "", "sm_100a", "sm_89", "sm_100a sm_89"},
		{100, 13000, "", "sm_100a sm_89", "sm_86", "sm_100a sm_89"},
		{120, 12080, "", "", "sm_120a", "sm_120a"},
		{121, 12080, "", "", "sm_89", "sm_89"},
		{140, 14000, "", "", "sm_89", "sm_89"},
		{90, 13000, "sm_80", "", "sm_80", ""},
		{90, 13000, "sm_120a", "", "sm_120a@sm_90a", "sm_120a"},
		{90, 13000, "sm_120a", "sm_120a", "sm_89", "sm_120a sm_89"},
		{90, 12040, "sm_120a", "", "sm_89", "sm_89"},
		{120, 13000, "sm_90a", "", "cannot run sm_90a code: use sm_120a", ""},
		{80, 13000, "sm_89", "", "cannot run sm_89 code: use sm_80", ""},
		{80, 13000, "sm_86", "", "sm_86@sm_80", ""},
		{75, 13000, "", "", "has compute capability 7.5", ""},
	} {
		var tested []string
		_, got, err := chooseTarget(cuda.Card{Capability: c.capability, CUDA: c.driver}, target.Named(c.asked), func(_ cuda.Card, name string) error {
			if tested = append(tested, name); slices.Contains(strings.Fields(c.failing), name) {
				return errors.New("it differs")
			}
			return nil
		})
		if err != nil && strings.Contains(err.Error(), c.want) {
			got = c.want
		}
		if got != c.want || strings.Join(tested, " ") != c.tested {
			t.Errorf("%+v: got %q (%v), after tests of %q", c, got, err, tested)
		}
	}
}
