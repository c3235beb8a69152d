package workspace

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
)

// listing maps each folder that was searched at the start to what it held. File times can't tell later which names
// were there, or that one folder was swapped for another.
type listing map[string]folder

type folder struct {
	Inode uint64
	Names string // each followed by a slash
}

func (f folder) names() []string { return strings.Split(f.Names, "/")[:strings.Count(f.Names, "/")] }

// scan is the one walk of the staged folders at the start of a run. It reads names, and no file's attributes.
type scan struct {
	project string
	hide    patterns
	roots   map[string]bool // the folders that the person named, each of which is searched whatever it lies in
	group   errgroup.Group

	mu        sync.Mutex
	listing   listing
	files     int
	secrets   []string // hidden unless git tracks them
	matched   []string // by a pattern of seal.hide
	checkouts []string // folders that hold a .git
}

func scanTrees(ctx context.Context, project string, roots []string, hide patterns) (*scan, error) {
	s := &scan{project: project, hide: hide, roots: setOf(roots), listing: listing{}}
	s.group.SetLimit(runtime.GOMAXPROCS(0))
	for root := range s.roots {
		s.group.Go(func() error { return s.visit(ctx, root) })
	}
	return s, s.group.Wait()
}

func (s *scan) visit(ctx context.Context, dir string) error {
	id, entries, err := readFolder(dir)
	if err != nil {
		if os.IsPermission(err) || os.IsNotExist(err) {
			return nil // the agent can't list it either
		}
		return err
	}
	for _, sub := range s.note(dir, id, entries) {
		if s.group.TryGo(func() error { return s.visit(ctx, sub) }) {
			continue
		}
		if err := s.visit(ctx, sub); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// note records one folder, and returns the folders in it that are to be searched.
func (s *scan) note(dir string, id uint64, entries []os.DirEntry) (subfolders []string) {
	var names strings.Builder
	var secrets, matched, checkouts []string
	parent := filepath.Base(dir)
	for _, entry := range entries {
		name := entry.Name()
		names.WriteString(name)
		names.WriteByte('/')
		switch {
		case name == ".git":
			checkouts = append(checkouts, dir)
		case s.matchesHide(dir, name):
			matched = append(matched, filepath.Join(dir, name))
		case entry.IsDir():
			if sub := filepath.Join(dir, name); !s.roots[sub] && !isDependencyFolder(sub) {
				subfolders = append(subfolders, sub)
			}
		case isSecret(parent, name):
			secrets = append(secrets, filepath.Join(dir, name))
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listing[dir] = folder{Inode: id, Names: names.String()}
	s.files += len(entries)
	s.secrets = append(s.secrets, secrets...)
	s.matched = append(s.matched, matched...)
	s.checkouts = append(s.checkouts, checkouts...)
	return subfolders
}

func (s *scan) matchesHide(dir, name string) bool {
	if len(s.hide.globs) == 0 {
		return false
	}
	rel, inside := below(s.project, filepath.Join(dir, name))
	return inside && rel != "." && s.hide.matchGlob(rel)
}

func readFolder(dir string) (id uint64, entries []os.DirEntry, err error) {
	f, err := os.OpenFile(dir, os.O_RDONLY|openNonblocking, 0)
	if err != nil {
		return 0, nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return 0, nil, err
	}
	entries, err = f.ReadDir(-1)
	return inode(info), entries, err
}
