package engine

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/gotile/gotile/internal/device"
	"github.com/gotile/gotile/internal/signature"
	"github.com/gotile/gotile/internal/view"
	"github.com/gotile/gotile/tile"
)

// Tune returns the index of the fastest candidate, and changes no array.
func (d *Device) Tune(candidates []tile.Kernel) (best int, err error) {
	if len(candidates) == 0 {
		return 0, errors.New("gotile: Tune needs at least one candidate")
	} else if err := d.enter(); err != nil {
		return 0, err
	}
	defer d.leave()
	problem := []string{"tune", d.info.Name, d.info.Target, fmt.Sprint(d.info.Multiprocessors)}
	for _, k := range candidates {
		problem = append(problem, summary(k))
	}
	key := diskKey(problem...)
	if known, ok := d.tuned.Load(key); ok {
		return known.(int), nil
	}
	if !d.disk.Get(key, &best) {
		if best, err = d.race(candidates); err != nil {
			return 0, err
		}
		d.disk.Put(key, best)
	}
	d.tuned.Store(key, best)
	return best, nil
}

// summary spells out what k's speed depends on, but for the values of its data.
func summary(k tile.Kernel) string {
	args, err := pack(k)
	if err != nil {
		return "refused"
	}
	defer args.Release()
	sig, _ := args.Signature()
	counts, _ := gridOf(k)
	var b strings.Builder
	fmt.Fprint(&b, sig, counts, args.TableBytes())
	for _, v := range args.Views {
		fmt.Fprint(&b, v.Dims[:v.Axes], v.Strides[:v.Axes])
	}
	return b.String()
}

func (d *Device) race(candidates []tile.Kernel) (best int, _ error) {
	best = -1
	var fastest time.Duration
	var refusals []error
	for i, k := range candidates {
		l, err := d.prepare(k)
		if err != nil && l.kernel != nil {
			return 0, fmt.Errorf("gotile: Tune: candidate %d: %w", i, err) // it compiles, but its arrays or grid are wrong
		} else if err != nil {
			slog.Warn("gotile: Tune skips a candidate that does not compile", "candidate", i, "error", err)
			refusals = append(refusals, fmt.Errorf("candidate %d: %w", i, err))
			continue
		}
		l.args.Release()
		var took time.Duration
		if err := d.timing(func(s *Stream) (err error) {
			took, err = s.measureOnCopies(k)
			return err
		}); err != nil {
			return 0, fmt.Errorf("gotile: Tune: candidate %d: %w", i, err)
		}
		if best < 0 || took < fastest {
			best, fastest = i, took
		}
	}
	if best < 0 {
		return 0, fmt.Errorf("gotile: Tune: no candidate compiles:\n%w", errors.Join(refusals...))
	}
	return best, nil
}

// scratch is a copy of the part of a buffer that a kernel sees.
type scratch struct {
	lo, hi int
	copy   *view.Buffer
}

// measureOnCopies starts every run from the arrays' present contents, since a kernel may depend on them.
func (s *Stream) measureOnCopies(k tile.Kernel) (_ time.Duration, err error) {
	d, parts := s.device, map[*view.Buffer]*scratch{}
	signature.Clone(k, func(v *view.View, elemSize int) {
		if lo, hi := signature.Span(v, elemSize); lo < hi {
			if p := parts[v.Buffer]; p != nil {
				lo, hi = min(lo, p.lo), max(hi, p.hi)
			}
			parts[v.Buffer] = &scratch{lo: lo, hi: hi}
		}
	})
	const alignment = 256 // of an allocation; a copy starts as far past it as its original
	skew := func(b *view.Buffer) int { return int((b.Address + uint64(parts[b].lo)) % alignment) }
	for b, p := range parts {
		bytes := skew(b) + p.hi - p.lo
		if p.copy, err = d.newBuffer(bytes, nil, func() (device.Memory, error) { return d.allocs.Alloc(bytes, false) }); err != nil {
			return 0, err
		}
		defer Free(p.copy)
	}
	copied := signature.Clone(k, func(v *view.View, _ int) {
		if p := parts[v.Buffer]; p != nil && !slices.Contains(v.Dims[:v.Axes], 0) {
			v.Buffer, v.Offset = p.copy, v.Offset-p.lo+skew(v.Buffer)
		}
	}).(tile.Kernel)
	return s.measure(copied, 1, mostSamples, func(*Graph) (err error) {
		for b, p := range parts {
			err = errors.Join(err, s.using([]*view.Buffer{b, p.copy}, func() error {
				return s.queue.Do(&device.Move{
					To: allocationOf(p.copy).memory.Slice(skew(b), p.hi-p.lo), From: allocationOf(b).memory.Slice(p.lo, p.hi-p.lo),
				})
			}))
		}
		return err
	})
}
