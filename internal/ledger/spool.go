package ledger

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"curfew/internal/text"
)

// maxSpool is the size at which a writer folds the spool into the database itself.
const maxSpool = 256 << 10

func spoolFile(dir string) (string, *flock.Flock) {
	return filepath.Join(dir, "spool.jsonl"), flock.New(filepath.Join(dir, "spool.lock"))
}

// Spool records receipts without opening the database, for a process that decides once and ends. They wait in a
// file in the state folder dir, and every query of receipts folds that in first.
func Spool(dir string, receipts ...Receipt) error {
	var lines []byte
	for _, r := range receipts {
		r.Time, r.Subject, r.Detail = time.Now().UTC(), text.Cut(r.Subject, MaxField), text.Cut(r.Detail, MaxField)
		line, err := json.Marshal(r)
		if err != nil {
			return err
		}
		// The line end comes first, so that half a line from a full disk can't spoil the next.
		lines = append(append(lines, '\n'), line...)
	}
	size, err := appendToSpool(dir, lines)
	if err != nil || size < maxSpool {
		return err
	}
	l, err := Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(l.foldSpool(), l.Close())
}

func appendToSpool(dir string, lines []byte) (size int64, err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return 0, err
	}
	path, lock := spoolFile(dir)
	if err := lock.RLock(); err != nil {
		return 0, err
	}
	defer lock.Close()
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return 0, err
	}
	_, err = f.Write(lines)
	if info, statErr := f.Stat(); statErr == nil {
		size = info.Size()
	}
	return size, errors.Join(err, f.Close())
}

// foldSpool empties the spool only once its receipts are in the database. A kill between the two counts them twice.
func (l *Ledger) foldSpool() error {
	path, lock := spoolFile(l.dir)
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	data, err := os.ReadFile(path)
	if err != nil || len(data) == 0 {
		return err
	}
	var receipts []Receipt
	for line := range bytes.Lines(data) {
		if r := (Receipt{}); json.Unmarshal(line, &r) == nil {
			receipts = append(receipts, r)
		}
	}
	if err := l.Record(receipts...); err != nil {
		return err
	}
	return os.Truncate(path, 0)
}
