//go:build !amd64

package bulk

func supported() []*routines { return []*routines{plain} }
