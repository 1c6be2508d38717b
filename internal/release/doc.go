// Package release holds the tests of what a release offers: that its exported names
// are those in api.txt, and that a new user can build on it.
package release
