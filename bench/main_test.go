// Package bench measures Curfew beside its peers. Each benchmark runs both in one run, and reports the ratio.
package bench

import (
	"testing"

	"curfew/internal/lab"
)

func TestMain(m *testing.M) { lab.Main(m) }
