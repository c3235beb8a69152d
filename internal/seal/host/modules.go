package host

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

const (
	downloads = "cache/download/"
	// maxGoSum is some fifty times the largest go.sum in the wild.
	maxGoSum = 32 << 20
)

// privateModules lists what to hide of a Go module cache: the clones, and every
// module that was cloned or that the lists of patterns call private. The project
// keeps the versions whose checksum is in its go.sum. That can't widen a run:
// only someone who has had the code knows its checksum.
func privateModules(root, project string, lists ...string) []string {
	cache := os.DirFS(root)
	private := map[string]bool{}
	for _, pattern := range append(strings.Split(strings.Join(lists, ","), ","), clonedRepositories(cache)...) {
		if pattern = escapeModule(strings.Trim(pattern, "/ ")); pattern == "" {
			continue
		}
		for _, glob := range []string{pattern, pattern + "@*", downloads + pattern} {
			matches, _ := fs.Glob(cache, glob) // The go command too takes a bad pattern to match nothing.
			for _, match := range matches {
				private[match] = glob == downloads+pattern || !strings.HasPrefix(match+"/", "cache/")
			}
		}
	}
	hide := []string{"cache/vcs"}
	if len(private) == 0 {
		return hide
	}
	needed := provenFiles(cache, project, private)
	for _, name := range slices.Sorted(maps.Keys(private)) {
		if private[name] && !anyAbove(private, name) {
			hide = append(hide, allBut(cache, name, needed)...)
		}
	}
	return hide
}

func anyAbove(set map[string]bool, name string) bool {
	for dir := path.Dir(name); dir != "." && dir != "/"; dir = path.Dir(dir) {
		if set[dir] {
			return true
		}
	}
	return false
}

// clonedRepositories lists what Go fetched without a proxy. That finds private
// modules whose GOPRIVATE is set only in their own project's shell.
func clonedRepositories(cache fs.FS) (repositories []string) {
	notes, _ := fs.Glob(cache, "cache/vcs/*.info")
	for _, name := range notes {
		note, _ := fs.ReadFile(cache, name)
		if _, address, ok := strings.Cut(strings.TrimSpace(string(note)), "://"); ok {
			address = address[strings.LastIndex(address, "@")+1:]
			repositories = append(repositories, address, strings.TrimSuffix(address, ".git"))
		}
	}
	return repositories
}

// provenFiles lists the private files of the cache whose checksums the project's go.sum holds.
func provenFiles(cache fs.FS, project string, private map[string]bool) (names []string) {
	for line := range strings.Lines(readGoSum(project)) {
		fields := strings.Fields(line)
		if len(fields) != 3 {
			continue
		}
		version, onlyGoMod := strings.CutSuffix(escapeModule(fields[1]), "/go.mod")
		module := escapeModule(fields[0])
		stem := downloads + module + "/@v/" + version
		if !anyAbove(private, stem) {
			continue
		}
		if onlyGoMod {
			if goMod, err := fs.ReadFile(cache, stem+".mod"); err == nil && goModSum(goMod) == fields[2] {
				names = append(names, stem+".mod", stem+".info")
			}
		} else if sum, _ := fs.ReadFile(cache, stem+".ziphash"); strings.TrimSpace(string(sum)) == fields[2] {
			names = append(names, module+"@"+version, stem+".zip", stem+".ziphash")
		}
	}
	return names
}

func readGoSum(project string) string {
	name := filepath.Join(project, "go.sum")
	if info, err := os.Lstat(name); project == "" || err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := os.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, maxGoSum))
	return string(text)
}

func goModSum(goMod []byte) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%x  go.mod\n", sha256.Sum256(goMod)))
	return "h1:" + base64.StdEncoding.EncodeToString(sum[:])
}

// allBut lists the fewest paths that cover a path, except for those to keep.
func allBut(cache fs.FS, name string, keep []string) (hide []string) {
	if slices.Contains(keep, name) {
		return nil
	}
	entries, err := fs.ReadDir(cache, name)
	if err != nil || !slices.ContainsFunc(keep, func(kept string) bool { return strings.HasPrefix(kept, name+"/") }) {
		return []string{name}
	}
	for _, entry := range entries {
		hide = append(hide, allBut(cache, name+"/"+entry.Name(), keep)...)
	}
	return hide
}

// escapeModule spells a path or a version as the cache does.
func escapeModule(name string) string {
	var escaped strings.Builder
	for _, r := range name {
		if 'A' <= r && r <= 'Z' {
			escaped.WriteByte('!')
		}
		escaped.WriteRune(unicode.ToLower(r))
	}
	return escaped.String()
}
