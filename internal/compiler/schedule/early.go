package schedule

// startEarly overlaps a kernel's set-up with the end of the one before. A kernel
// that may wait for other streams must not let the next take up multiprocessors.
func startEarly(p *Plan) bool {
	p.Recipe.Early = p.Hopper && !p.Memory.acquires
	return p.Recipe.Early
}
