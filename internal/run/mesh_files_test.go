package run

import (
	"path/filepath"
	"testing"

	"curfew/internal/config"
)

func TestPlacesThatHoldCredentialsArePrivate(t *testing.T) {
	home := t.TempDir()
	paths := config.Paths{Home: home, State: filepath.Join(home, "state"), ConfigFile: filepath.Join(home, "settings", "config.toml")}
	for rel, want := range map[string]bool{
		".": true, ".ssh/id": true, "state/mesh": true, "settings": true, "Library/Keychains": true, "appdata/Roaming": true,
		"Pictures/a.jpg": false, "Documents/Library/a.pdf": false,
	} {
		if got := isPrivate(paths, filepath.Join(home, rel)); got != want {
			t.Errorf("%s: got %v", rel, got)
		}
	}
}
