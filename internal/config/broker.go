package config

// Cloud is the [cloud] section. A cloud that is absent has no tools.
type Cloud struct {
	Azure *CloudLogin `toml:"azure"`
	AWS   *CloudLogin `toml:"aws"`
	GCP   *CloudLogin `toml:"gcp"`
}

// CloudLogin says which of the user's logins the broker uses.
type CloudLogin struct {
	Credential string `toml:"credential"`
}

// Verb is one named command that the broker runs outside the seal.
type Verb struct {
	Run    []string          `toml:"run"`
	Params map[string]string `toml:"params"`
	Safe   bool              `toml:"safe"`
}

func (s *Settings) checkBroker() error { return nil }
