package library

// Native returns the real function that a library function stands in for, or nil.
func Native(importPath, name string) any { return nil }
