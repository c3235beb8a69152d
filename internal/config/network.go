package config

// Network is the [network] section: where the gateway lets a run go.
type Network struct {
	Allow   []string `toml:"allow"`
	Read    []string `toml:"read"`
	Tunnel  []string `toml:"tunnel"`
	Deny    []string `toml:"deny"`
	Private []string `toml:"private"`
}

// Credential is a header that the gateway adds for one host.
type Credential struct {
	Secret string `toml:"secret"`
	Header string `toml:"header"`
}

func defaultNetwork() Network {
	return Network{Allow: []string{"@packages", "@docs", "@github", "@models"}}
}

func (s *Settings) checkNetwork() error {
	for host, credential := range s.Credentials {
		if err := checkSecret("credentials."+host+".secret", credential.Secret); err != nil {
			return err
		}
	}
	return nil
}
