package config

// Mesh is the [mesh] section.
type Mesh struct {
	Name   string `toml:"name"`
	Listen string `toml:"listen"`
	Wake   *Wake  `toml:"wake"`
}

// Wake is the [mesh.wake] section. Without it nothing wakes.
type Wake struct {
	Command  []string `toml:"command"`
	Timeout  Duration `toml:"timeout"`
	MaxTurns int      `toml:"max_turns"`
	Models   []string `toml:"models"`
	PerDay   int      `toml:"per_day"`
}

func defaultMesh() Mesh { return Mesh{Listen: ":7474"} }

func (m *Mesh) check() error { return nil }
