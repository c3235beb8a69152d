//go:build !linux

package workspace

import (
	"errors"
	"io/fs"
	"os"
)

// Only Linux has overlays of its own. Elsewhere layers are portable, and a Manifest says these things.

func makeWhiteout(string) error   { return errors.ErrUnsupported }
func makeOpaque(string) error     { return errors.ErrUnsupported }
func isWhiteout(fs.FileInfo) bool { return false }
func isOpaque(*os.File) bool      { return false }
