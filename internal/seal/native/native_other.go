//go:build !linux

package native

import (
	"context"

	"curfew/internal/fault"
	"curfew/internal/seal"
)

// Start implements seal.Backend.
func (Backend) Start(context.Context, seal.Spec) (seal.Seal, error) {
	return nil, fault.New("the native back end needs Linux", "use --backend docker")
}

// Describe says how seals are made on this machine.
func Describe() Facts { return Facts{} }
