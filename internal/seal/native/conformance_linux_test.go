package native

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"curfew/internal/lab"
	"curfew/internal/seal/sealtest"
)

func TestMain(m *testing.M) {
	if os.Getenv("SEAL_TEST_AGAIN") != "" { // The lab is already up.
		os.Exit(m.Run())
	}
	lab.Main(m)
}

func TestConformance(t *testing.T) { sealtest.Run(t, sealtest.Subject{Backend: Backend{}}) }

func newFixture(t *testing.T) *sealtest.Fixture {
	return sealtest.NewFixture(t, sealtest.Subject{Backend: Backend{}})
}

// The kernel treats each kind of launcher differently, so root runs the tests again as the other two.
func TestOtherLaunchers(t *testing.T) {
	lab.NeedRoot(t)
	only := []syscall.SysProcIDMap{{Size: 1}}
	for name, attr := range map[string]*syscall.SysProcAttr{
		"ordinary user":         {Credential: &syscall.Credential{Uid: 4242, Gid: 4242}},
		"root with no other ID": {Cloneflags: syscall.CLONE_NEWUSER, UidMappings: only, GidMappings: only},
	} {
		t.Run(name, func(t *testing.T) {
			scratch := lab.Dir(t)
			lab.Must(t, os.Chmod(scratch, 0o777))
			self, err := os.Executable()
			lab.Must(t, err)
			lab.Run(t, exec.Command("cp", self, scratch+"/test")).OK()
			cmd := exec.Command(scratch+"/test", "-test.v", "-test.skip=TestOtherLaunchers")
			cmd.Dir, cmd.SysProcAttr = scratch, attr
			cmd.Env = append(os.Environ(), "SEAL_TEST_AGAIN=1", "LAB_SCRATCH="+scratch, "TMPDIR="+scratch, "CURFEW_TEST_BINARY="+lab.Binary(t))
			if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS: TestConformance") {
				t.Errorf("%v\n%s", err, out)
			}
		})
	}
}
