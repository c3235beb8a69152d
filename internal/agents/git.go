package agents

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"curfew/internal/config"
)

// gitKeys are the user's identity, and the habits without which a project would look different inside.
const gitKeys = `^(user\.(name|email)|init\.defaultbranch|core\.(autocrlf|eol|excludesfile)|pull\.(rebase|ff)|` +
	`push\.(default|autosetupremote)|merge\.conflictstyle|filter\.lfs\.(clean|smudge|process|required))$`

// GitFiles returns the git settings of a fresh home, by their paths in it: those that the user's git has in the
// folder dir, and the user's global ignore file. With no git or no identity, commits inside still work.
func GitFiles(ctx context.Context, home, dir string) map[string][]byte {
	var file strings.Builder
	set := func(key, value string) {
		section, name, _ := strings.Cut(key, ".")
		if sub, last, ok := strings.Cut(name, "."); ok {
			section, name = fmt.Sprintf("%s %q", section, sub), last
		}
		fmt.Fprintf(&file, "[%s]\n\t%s = \"%s\"\n", section, name, strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(value))
	}
	set("user.name", "Agent")
	set("user.email", "agent@curfew.invalid")
	files := map[string][]byte{}
	if home != "" {
		ignore := filepath.Join(home, ".config", "git", "ignore")
		cmd := exec.CommandContext(ctx, "git", "config", "--global", "--includes", "-z", "--get-regexp", gitKeys)
		cmd.Dir = dir
		out, _ := cmd.Output() // it fails when no key is set
		for entry := range strings.SplitSeq(string(out), "\x00") {
			key, value, ok := strings.Cut(entry, "\n")
			// A relative ignore file is the project's, and may be a link to any file: only the git inside opens it.
			if path := (config.Paths{Home: home}).Expand(value); key == "core.excludesfile" && filepath.IsAbs(path) {
				ignore = path
			} else if ok {
				set(key, value)
			}
		}
		if data, err := os.ReadFile(ignore); err == nil {
			files[".config/git/ignore"] = data
		}
	}
	files[".gitconfig"] = []byte(file.String())
	return files
}
