//go:build unix

package git

import (
	"os"
	"os/exec"
	"syscall"
)

// outlive lets git finish when Curfew's process group is killed. A git that is killed leaves its lock files in the
// person's repository.
func outlive(cmd *exec.Cmd, lock *os.File) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.ExtraFiles = []*os.File{lock}
}
