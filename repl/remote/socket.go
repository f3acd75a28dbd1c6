package remote

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
)

// maxAddressSize is below the size of sun_path on every platform.
const maxAddressSize = 100

// openWithAddress calls open with a socket address for path. For a path above maxAddressSize,
// the address goes through a temporary symbolic link to its directory.
func openWithAddress[Socket any](path string, open func(*net.UnixAddr) (*Socket, error)) (*Socket, error) {
	if len(path) > maxAddressSize {
		linkDirectory, err := os.MkdirTemp("/tmp", "cortex-")
		if err != nil {
			return nil, err
		}
		defer func() { _ = os.RemoveAll(linkDirectory) }()
		if err := os.Symlink(filepath.Dir(path), linkDirectory+"/s"); err != nil {
			return nil, err
		}
		path = linkDirectory + "/s/" + filepath.Base(path)
	}
	return open(&net.UnixAddr{Net: "unix", Name: path})
}

// listenUnix creates a socket at path. The caller removes the file.
func listenUnix(path string) (*net.UnixListener, error) {
	socket, err := openWithAddress(path, func(address *net.UnixAddr) (*net.UnixListener, error) {
		return net.ListenUnix("unix", address)
	})
	if err == nil {
		socket.SetUnlinkOnClose(false) // the address may contain a temporary link
	}
	return socket, err
}

// dialSession connects to the socket at path, and fails unless its peer has this process's effective uid.
func dialSession(path string) (*connection, error) {
	socket, err := openWithAddress(path, func(address *net.UnixAddr) (*net.UnixConn, error) {
		return net.DialUnix("unix", nil, address)
	})
	if err != nil {
		return nil, err
	}
	conn := newConnection(socket)
	conn.path = path
	if conn.peerUID != os.Geteuid() {
		conn.close()
		return nil, fmt.Errorf("socket %s belongs to another user (uid %d)", path, conn.peerUID)
	}
	return conn, nil
}
