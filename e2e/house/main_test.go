// Package house tests the page, the background process and triage, with real Dovecot and Chromium.
package house

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"curfew/internal/cards"
	"curfew/internal/lab"
	"curfew/internal/lab/labmail"
	"curfew/internal/lab/labpage"
)

func TestMain(m *testing.M) { lab.Main(m) }

const anyPort = "[serve]\nlisten = \"127.0.0.1:0\"\n"

// house is a user with a mail account, reached through a wire.
type house struct {
	*lab.User
	mail     *labmail.Server
	wire     *labmail.Wire
	settings string
}

func newHouse(t *testing.T, o labmail.Options, messages ...string) *house {
	t.Helper()
	h := &house{User: lab.NewUser(t), mail: labmail.Start(t, o)}
	h.wire = h.mail.Wire()
	h.mail.Add("INBOX", messages...)
	h.settings = anyPort + labmail.Config(h.User, h.wire.Addr)
	h.Config(h.settings)
	return h
}

func openCards(u *lab.User) (open []cards.Card) {
	u.Curfew("cards", "--json").OK().JSON(&open)
	return open
}

func numbered(prefix string, n int) (subjects []string) {
	for i := range n {
		subjects = append(subjects, fmt.Sprint(prefix, " ", i+1))
	}
	return subjects
}

func offers(subjects []string) (messages []string) {
	for _, subject := range subjects {
		messages = append(messages, labmail.Offer(subject))
	}
	return messages
}

// circular is bulk mail with too little in it to be filed unasked.
func circular(subject string, daysAgo int) string {
	return labmail.Bulk("Eastmere Rotary <post@rotary.example>", subject, daysAgo, "The hall is open as usual.")
}

var (
	letter   = labmail.Mail("Ida Quill <ida@example.com>", "Sunday lunch?", 2, "Shall we say one o'clock?")
	pharmacy = labmail.Bulk("Alder & Finch <no-reply@alderfinch.example>", "Your prescription is ready", 5, "Save 20% in our sale.")
)

// picture saves the page for the guide when CURFEW_TEST_PICTURES names a folder, relative to the checkout.
func picture(t *testing.T, b *labpage.Browser, name string, width int64, scheme string) {
	t.Helper()
	dir := os.Getenv("CURFEW_TEST_PICTURES")
	if dir == "" {
		return
	}
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(lab.Root(), dir)
	}
	b.Look(width, scheme)
	shot, err := png.Decode(bytes.NewReader(b.Picture()))
	lab.Must(t, err)
	var small bytes.Buffer
	lab.Must(t, (&png.Encoder{CompressionLevel: png.BestCompression}).Encode(&small, fewColours(shot)))
	lab.Must(t, os.WriteFile(filepath.Join(dir, name+".png"), small.Bytes(), 0o644))
}

func fewColours(shot image.Image) image.Image {
	uses, area := map[color.Color]int{}, shot.Bounds()
	for i := range area.Dx() * area.Dy() {
		uses[shot.At(i%area.Dx(), i/area.Dx())]++
	}
	colours := slices.SortedFunc(maps.Keys(uses), func(a, b color.Color) int { return uses[b] - uses[a] })
	out := image.NewPaletted(area, colours[:min(len(colours), 200)])
	draw.Draw(out, area, shot, area.Min, draw.Src)
	return out
}

func titles(all []cards.Card) string {
	var b strings.Builder
	for _, c := range all {
		b.WriteString(c.Title + "\n")
	}
	return b.String()
}
