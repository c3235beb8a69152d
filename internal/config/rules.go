package config

// Rules is the [rules] section: the user's additions to the default rules.
type Rules struct {
	Allow []string `toml:"allow"`
	Ask   []string `toml:"ask"`
	Deny  []string `toml:"deny"`
}

func (r *Rules) check() error { return nil }
