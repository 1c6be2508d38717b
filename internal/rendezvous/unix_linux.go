package rendezvous

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// errSystem says why this system cannot join processes.
var errSystem error

// sameUser asks the kernel who is at the other end, since anyone may take or call an abstract name.
func sameUser(c *net.UnixConn) error {
	return withDescriptor(c, func(fd int) error {
		other, err := syscall.GetsockoptUcred(fd, syscall.SOL_SOCKET, syscall.SO_PEERCRED)
		if err == nil && other.Uid != uint32(os.Geteuid()) {
			return fmt.Errorf("it belongs to user %d, not to user %d", other.Uid, os.Geteuid())
		}
		return err
	})
}

func sendFile(c *net.UnixConn, f *os.File) error {
	return withDescriptor(f, func(fd int) error {
		_, _, err := c.WriteMsgUnix([]byte{0}, syscall.UnixRights(fd), nil)
		return err
	})
}

func receiveFile(c *net.UnixConn) (*os.File, error) {
	control := make([]byte, syscall.CmsgSpace(4))
	_, n, _, _, err := c.ReadMsgUnix(make([]byte, 1), control)
	if err != nil {
		return nil, err
	}
	if messages, _ := syscall.ParseSocketControlMessage(control[:n]); len(messages) == 1 {
		if fds, _ := syscall.ParseUnixRights(&messages[0]); len(fds) == 1 {
			return os.NewFile(uintptr(fds[0]), "shared memory"), nil
		}
	}
	return nil, errors.New("no file came: this process may have too many open")
}

func withDescriptor(c syscall.Conn, f func(fd int) error) error {
	raw, err := c.SyscallConn()
	if err != nil {
		return err
	}
	errClosed := raw.Control(func(fd uintptr) { err = f(int(fd)) })
	return cmp.Or(errClosed, err)
}

// NewFile returns a file of zeros in memory. It has no name, and so ends with the last process that has it open or mapped.
func NewFile(bytes int) (*os.File, error) {
	fd, err := unix.MemfdCreate("gotile", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	f := os.NewFile(uintptr(fd), "shared memory")
	if err := f.Truncate(int64(bytes)); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}
