package config

// GitHub is the [github] section: what the clamp lets a run write.
type GitHub struct {
	Token    string   `toml:"token"`
	Repos    []string `toml:"repos"`
	Branches string   `toml:"branches"`
}

func defaultGitHub() GitHub { return GitHub{Branches: "agent/*"} }

func (g *GitHub) check() error {
	if g.Token == "" {
		return nil
	}
	return checkSecret("github.token", g.Token)
}
