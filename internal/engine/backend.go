package engine

import (
	"cmp"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/gotile/gotile/internal/device"
	"github.com/gotile/gotile/internal/device/cuda"
	"github.com/gotile/gotile/internal/device/host"
	"github.com/gotile/gotile/internal/device/sim"
	"github.com/gotile/gotile/internal/target"
)

// deviceName picks out the ordinal and the target.
var deviceName = regexp.MustCompile(`^(?:sim|cuda(?::(\d{1,6}))?)(?::(` + strings.Join(target.Names(), "|") + `))?$`)

// A SelfTest says why a card must not get the code of a target that is not Proven, or returns nil.
type SelfTest func(card cuda.Card, target string) error

// openBackend also returns the name that the compiler has for the device's code.
func openBackend(name string, test SelfTest) (_ device.Device, code string, err error) {
	if name == "cpu" {
		return host.Native(), "", nil
	}
	parts := deviceName.FindStringSubmatch(name)
	if parts == nil {
		return nil, "", fmt.Errorf(`the names are "cpu", "sim", "cuda", "cuda:1" and so on, and a target may follow, as in "sim:sm_80": one of %s`, strings.Join(target.Names(), ", "))
	}
	if strings.HasPrefix(name, "sim") {
		code = cmp.Or(parts[2], "sm_90a")
		loader, err := sim.New(code)
		if err != nil {
			return nil, "", err
		}
		return host.Simulated(loader), code, nil
	}
	ordinal, _ := strconv.Atoi(parts[1])
	card, err := cuda.Identify(ordinal)
	if err != nil {
		return nil, "", err
	}
	t, code, err := chooseTarget(card, target.Named(parts[2]), test)
	if err != nil {
		return nil, "", err
	}
	gpu, err := cuda.Open(card, t.Name)
	return gpu, code, err
}

// chooseTarget returns the best target, from the one that is asked for down, that the driver takes and the card runs rightly.
func chooseTarget(card cuda.Card, asked *target.Target, test SelfTest) (t *target.Target, code string, err error) {
	ladder := target.For(card.Capability)
	if ladder == nil {
		return nil, "", fmt.Errorf("%s has compute capability %d.%d, and gotile needs 8.0 or later; set GOTILE_DEVICE=cpu to go without it", card.Name, card.Capability/10, card.Capability%10)
	}
	own := ladder[0]
	if code = cmp.Or(asked, own).Name; slices.Contains(ladder, asked) {
		ladder = ladder[slices.Index(ladder, asked):]
	} else if asked != nil {
		if code = asked.StandIn(own); code == "" {
			return nil, "", fmt.Errorf("%s cannot run %s code: use %s", card.Name, asked.Name, own.Name)
		}
		ladder[0] = asked
	}
	for ; ; ladder, code = ladder[1:], ladder[1].Name { // the last is Proven, and every driver takes it
		t := ladder[0]
		if needed := target.Named(code).Driver(); card.CUDA < needed {
			err = fmt.Errorf("it needs a driver for CUDA %s, and this one is for %s", cuda.Release(needed), cuda.Release(card.CUDA))
		} else if t.Proven {
			return t, code, nil
		} else if err = test(card, t.Name); err == nil {
			return t, code, nil
		}
		if _, said := passedOver.LoadOrStore([2]string{card.Name, t.Name}, true); !said {
			slog.Warn(fmt.Sprintf("gotile: %s does not get %s code, and falls back to %s, which is slower", card.Name, t.Name, ladder[1].Name), "cause", err)
		}
	}
}

// passedOver has the cards and targets of which a warning has been given.
var passedOver sync.Map
