package labmodel

// Key is a made-up API key.
const Key = "sk-lab-0123456789abcdef-made-up"

// Agent says how to start a real agent unattended.
type Agent struct {
	Name   string
	KeyVar string // where it, and Curfew, look for an API key
	args   []string
}

// The agents that the tests drive.
var (
	Claude = Agent{"claude", "ANTHROPIC_API_KEY", []string{"--dangerously-skip-permissions", "-p"}}
	Codex  = Agent{"codex", "CODEX_API_KEY", []string{"exec", "--dangerously-bypass-approvals-and-sandbox", "--skip-git-repo-check"}}
	Gemini = Agent{"gemini", "GEMINI_API_KEY", []string{"--yolo", "-p"}}
	Agents = []Agent{Claude, Codex, Gemini}
)

// Command returns the whole command line.
func (a Agent) Command(prompt string) []string {
	return append(append([]string{a.Name}, a.args...), prompt)
}

// Env returns what to add to a user's environment for the agent to run with Key.
func (a Agent) Env() []string {
	return []string{a.KeyVar + "=" + Key, "GEMINI_CLI_TRUST_WORKSPACE=true"}
}
