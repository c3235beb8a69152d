package inside

import (
	"bytes"
	"errors"
	"path"
	"runtime"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// An overlay mounted without privilege answers EXDEV to the renaming of a folder
// that has a lower part, which breaks "git mv". So init sees every rename first,
// and rebuilds such a folder in the upper layer. This is a convenience and guards
// nothing: it runs with no more rights than the caller has.

// notification is struct seccomp_notif, and response is struct seccomp_notif_resp.
type notification struct {
	id         uint64
	pid, flags uint32
	number     int32
	arch       uint32
	ip         uint64
	args       [6]uint64
}

type response struct {
	id    uint64
	value int64
	errno int32
	flags uint32
}

func serveRenames(listener int) {
	runtime.LockOSThread()
	if dropPrivileges() != nil {
		unix.Exit(1)
	}
	// Where the kernel has it, this hands the processor straight to init and back.
	_ = unix.IoctlSetInt(listener, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	for {
		var call notification
		if err := ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&call)); err != nil {
			if hungUp(listener) {
				return
			}
			continue
		}
		reply := response{id: call.id}
		if !renameFolder(&call) {
			reply.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
		}
		_ = ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&reply))
	}
}

func hungUp(fd int) bool {
	fds := []unix.PollFd{{Fd: int32(fd)}}
	n, _ := unix.Poll(fds, 0)
	return n > 0 && fds[0].Revents&unix.POLLHUP != 0
}

func ioctl(fd int, request uintptr, argument unsafe.Pointer) error {
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(argument)); errno != 0 {
		return errno
	}
	return nil
}

// renameFolder deals with a rename that moves a folder within an overlay, and
// says whether it is done. Otherwise the kernel carries on with the call.
func renameFolder(call *notification) (done bool) {
	args, flags := call.args, uint(0)
	switch call.number {
	case unix.SYS_RENAMEAT2:
		flags = uint(args[4])
	case unix.SYS_RENAMEAT:
	default:
		cwd := int64(unix.AT_FDCWD)
		args = [6]uint64{uint64(cwd), args[0], uint64(cwd), args[1]}
	}
	exchange := flags&unix.RENAME_EXCHANGE != 0
	from, ok := locate(int(call.pid), int32(args[0]), args[1])
	if !ok {
		return false
	}
	defer unix.Close(from.dir)
	if !exchange && !from.isFolder() || !from.onOverlay() {
		return false
	}
	to, ok := locate(int(call.pid), int32(args[2]), args[3])
	if !ok {
		return false
	}
	defer unix.Close(to.dir)
	if !from.isFolder() && !to.isFolder() || from.mountID() != to.mountID() {
		return false
	}
	// Only the attempt tells whether a folder has a lower part.
	err := unix.Renameat2(from.dir, from.name, to.dir, to.name, flags)
	if errors.Is(err, unix.EXDEV) {
		lift(from)
		if exchange {
			lift(to)
		}
	}
	return err == nil
}

// An entry is a name in an open folder.
type entry struct {
	dir  int
	name string
}

// locate finds what a path argument of another process names.
func locate(pid int, dirfd int32, address uint64) (entry, bool) {
	name := strings.TrimRight(readString(pid, address), "/")
	if name == "" {
		return entry{}, false
	}
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_MAGICLINKS}
	start := "/fd/" + strconv.Itoa(int(dirfd))
	if name[0] == '/' {
		start, how.Resolve = "/root", how.Resolve|unix.RESOLVE_IN_ROOT
	} else if dirfd == unix.AT_FDCWD {
		start = "/cwd"
	}
	base, err := unix.Open("/proc/"+strconv.Itoa(pid)+start, int(how.Flags), 0)
	if err != nil {
		return entry{}, false
	}
	folder, last := path.Split(name)
	if folder == "" {
		return entry{base, last}, true
	}
	defer unix.Close(base)
	dir, err := unix.Openat2(base, folder, &how)
	return entry{dir, last}, err == nil
}

func readString(pid int, address uint64) string {
	var buffer [unix.PathMax]byte
	// Two pieces, because a read that meets an unmapped page keeps only the whole pieces before it.
	first := len(buffer) - int(address%uint64(len(buffer)))
	remote := []unix.RemoteIovec{{Base: uintptr(address), Len: first}, {Base: uintptr(address) + uintptr(first), Len: len(buffer) - first}}
	n, _ := unix.ProcessVMReadv(pid, []unix.Iovec{{Base: &buffer[0], Len: uint64(len(buffer))}}, remote, 0)
	if text, _, ended := bytes.Cut(buffer[:max(n, 0)], []byte{0}); ended {
		return string(text)
	}
	return ""
}

func (e entry) isFolder() bool {
	var stat unix.Stat_t
	return unix.Fstatat(e.dir, e.name, &stat, unix.AT_SYMLINK_NOFOLLOW) == nil && stat.Mode&unix.S_IFMT == unix.S_IFDIR
}

func (e entry) onOverlay() bool {
	var stat unix.Statfs_t
	return unix.Fstatfs(e.dir, &stat) == nil && stat.Type == unix.OVERLAYFS_SUPER_MAGIC
}

func (e entry) mountID() uint64 {
	var stat unix.Statx_t
	_ = unix.Statx(e.dir, "", unix.AT_EMPTY_PATH, unix.STATX_MNT_ID, &stat)
	return stat.Mnt_id
}
