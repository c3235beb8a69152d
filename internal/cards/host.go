package cards

import "encoding/json"

// KindHost is the kind of the card about a refused host. Its payload is a HostRequest.
const KindHost = "host"

// Read is the choice that allows only reading from the host.
const Read = "read"

// HostRequest is the host that a yes would allow, and the project that would get it.
type HostRequest struct {
	Host, Project string
}

// Card returns the question, of which one stays open for each host and project.
func (h HostRequest) Card(run, from, reason string) Card {
	payload, _ := json.Marshal(h) // strings always encode
	who := "all agents"
	if h.Project != "" {
		who = "agents that work in " + h.Project
	}
	return Card{
		Kind: KindHost, Key: h.Host + " " + h.Project, Run: run, From: from, Payload: payload,
		Title: "Let agents use the website " + h.Host + "?",
		Body:  reason,
		Effect: "If you allow it, " + who + " can use that website from now on. Even by only reading, they could pass your files to its owner. " +
			"To take it back, type: curfew allow --remove " + h.Host,
		Undoable: true,
		Choices:  []string{Yes, Read, No},
		Labels:   map[string]string{Yes: "Allow", Read: "Allow reading only", No: "Keep refusing"},
	}
}
