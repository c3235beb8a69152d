package config

// Serve is the [serve] section.
type Serve struct {
	Listen string `toml:"listen"`
}

// Triage is the [triage] section.
type Triage struct {
	Server   string `toml:"server"`
	User     string `toml:"user"`
	Password string `toml:"password"`
	At       string `toml:"at"`
	Folder   string `toml:"folder"`
	AutoFile bool   `toml:"auto_file"`
}

func defaultServe() Serve { return Serve{Listen: "127.0.0.1:7473"} }

func defaultTriage() Triage { return Triage{At: "03:00", Folder: "Filed", AutoFile: true} }

func (s *Serve) check() error { return nil }

func (t *Triage) check() error { return nil }
