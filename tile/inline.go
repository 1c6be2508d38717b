package tile

// What a kernel does for each element or thread is written for Go to inline. Only speed depends on that.

// inlined lets Go inline a function that is far over its budget, which is ten times as large for a closure
// that is called once. A Map then becomes a loop in the kernel, with the user's function in it.
func inlined[R any](body func() R) R { return body() }

// inlinedPair takes nearly all of its caller's budget. A Run that does nothing but call Threads is
// then not inlined into its method table's wrapper, where Go would inline nothing into the threads' body.
func inlinedPair(first func() *int, second func(*int)) { second(first()) }
