package target

// ArrayBytes is what a kernel's Shared arrays may take together. They leave a block the least that the compiler needs for barriers and scratch.
func (l Limits) ArrayBytes() int { return l.SharedBytes - l.ReservedBytes - 3<<10 }

// Roomiest returns a target that has as much shared memory as any.
func Roomiest() *Target { return &hopper }
