package sim

import (
	"github.com/gotile/gotile/internal/device"
	"github.com/gotile/gotile/internal/device/sim/alu"
)

// ordering is the semantics and scope of an access.
type ordering struct {
	strong             bool // the access is atomic, and others may change its memory at any time
	acquires, releases bool
	system             bool // the scope takes in other devices
}

// ordering takes a scope, and one of the semantics that the instruction can have.
func (d *decoder) ordering(semantics ...string) ordering {
	name, scope := d.Take(semantics...), d.Take("cta", "cluster", "gpu", "sys")
	d.NeedsHopper(scope == "cluster")
	strong := name != "" && name != "weak"
	if d.Name == "ld" || d.Name == "st" {
		alu.Require((scope != "") == (strong && name != "volatile"), "a scope goes with .relaxed, .acquire and .release")
	}
	return ordering{strong, name == "acquire" || name == "acq_rel", name == "release" || name == "acq_rel", scope == "sys"}
}

// before comes before a read, and after follows it. A strong read may be part of a spin.
func (o ordering) before(w *warp, lanes uint32, s space) {
	o.release(w, lanes)
	if !o.strong {
		return
	}
	w.polled = true
	if l := w.cta.launch; o.system {
		l.patience = systemPatience
	} else if s == globalSpace || s == genericSpace {
		l.patience = max(l.patience, devicePatience)
	}
}

func (o ordering) release(w *warp, lanes uint32) {
	if o.releases {
		w.order.Release(lanes, &w.cta.cluster.atomics)
		w.cta.launch.between.Release(&w.cta.cluster.member)
	}
}

func (o ordering) after(w *warp, lanes uint32) {
	if o.acquires {
		w.order.Acquire(lanes, w.cta.cluster.atomics)
		w.cta.launch.between.Acquire(&w.cta.cluster.member)
	}
}

func (d *decoder) fence() {
	switch {
	case d.Name == "membar":
		d.Need("cta", "gl", "sys")
	case d.Has("proxy"):
		d.proxyFence()
		return
	case d.Has("mbarrier_init"):
		d.NeedsHopper(true)
		d.Need("release")
		d.Need("cluster")
		d.args(0)
		d.ignored()
		return
	default:
		d.Take("sc", "acq_rel")
		d.NeedsHopper(d.Need("cta", "cluster", "gpu", "sys") == "cluster")
	}
	d.args(0)
	both := ordering{acquires: true, releases: true}
	d.instr.run = func(w *warp, lanes uint32) {
		// A fence orders nothing by itself, but through a strong access before or after it.
		both.after(w, lanes)
		both.release(w, lanes)
	}
}

func (d *decoder) proxyFence() {
	d.NeedsHopper(true)
	if d.Need("async", "tensormap::generic") == "async" {
		d.Take("global", "shared::cta", "shared::cluster")
		d.args(0)
		d.instr.run = func(w *warp, lanes uint32) { w.order.FenceProxy(lanes) }
		return
	}
	d.requireVersion(8, 3)
	d.Need("cta", "cluster", "gpu", "sys")
	if d.Need("acquire", "release") == "release" {
		d.args(0)
	} else {
		args := d.args(2)
		d.address(args[0], genericSpace)
		integer(args[1], device.TensorMapBytes, device.TensorMapBytes)
	}
	d.ignored()
}
