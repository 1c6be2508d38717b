//go:build !linux

package rendezvous

import (
	"errors"
	"net"
	"os"
)

var errSystem = errors.New("processes can be joined only on Linux: use Local")

func sameUser(*net.UnixConn) error                { return errSystem }
func sendFile(*net.UnixConn, *os.File) error      { return errSystem }
func receiveFile(*net.UnixConn) (*os.File, error) { return nil, errSystem }

func NewFile(int) (*os.File, error) { return nil, errSystem }
