//go:build unix

package cli

import "syscall"

// detached keeps a child alive when this process's group is killed or its terminal closes.
func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
