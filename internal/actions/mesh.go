package actions

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"curfew/internal/cards"
	"curfew/internal/config"
	"curfew/internal/ledger"
	"curfew/internal/mesh"
)

const (
	changeContract = "contract"
	// outcomePatience is how long a tap waits for the peer to take the outcome. After that the outbox has it.
	outcomePatience = 2 * time.Second
)

func init() {
	cardActions[mesh.CardArtifact] = cardAction{do: seeArtifact}
	cardActions[mesh.CardContract] = cardAction{do: adoptContract}
	cardActions[mesh.CardRequest] = cardAction{do: grantRequest, later: startsRun}
	undoActions[changeContract] = restoreContract
}

// OpenMesh returns this machine's end of the mesh, with the settings as they are now.
func OpenMesh(env Env) (*mesh.Node, *config.Config, error) {
	cfg, err := config.Load(env.Paths, "", "")
	if err != nil {
		return nil, nil, err
	}
	node, err := mesh.Open(env.Ledger, env.Cards, cfg.Mesh)
	return node, cfg, err
}

// meshCard reads a card's payload into v, and opens the mesh.
func meshCard(env Env, c cards.Card, v any) (*mesh.Node, *config.Config, error) {
	if err := json.Unmarshal(c.Payload, v); err != nil {
		return nil, nil, fmt.Errorf("the card can't be read: %w", err)
	}
	return OpenMesh(env)
}

func seeArtifact(_ context.Context, env Env, c cards.Card) (string, error) {
	var id string
	node, _, err := meshCard(env, c, &id)
	if err != nil {
		return "", err
	}
	item, err := node.Read(id)
	if errors.Is(err, ledger.ErrNotFound) {
		return "You have already moved it somewhere else.", nil
	}
	return "It is kept at " + item.Path, err
}

func adoptContract(_ context.Context, env Env, c cards.Card) (string, error) {
	if c.Answer != cards.Yes {
		return "This computer keeps its own contract.", nil
	}
	var p mesh.Proposal
	node, _, err := meshCard(env, c, &p)
	if err != nil {
		return "", err
	}
	peer, err := node.PeerByKey(p.Peer)
	if err != nil {
		return "", err
	}
	return "This computer now has the same contract as " + peer.Name + ".", node.ReplaceContract(p.Replaces, p.Text, func(old, next mesh.Contract) error {
		back, err := json.Marshal(mesh.Proposal{Replaces: next.Hash, Text: old.Text})
		if err != nil {
			return err
		}
		return env.Ledger.SaveChange(&ledger.Change{Kind: changeContract, Title: "the adoption of " + peer.Name + "'s contract", Payload: back})
	})
}

func restoreContract(_ context.Context, env Env, c ledger.Change) (string, error) {
	var back mesh.Proposal
	node, _, err := meshCard(env, cards.Card{Payload: c.Payload}, &back)
	if err != nil {
		return "", err
	}
	// What this replaces is still on the peer's machine, and on the card.
	return "", node.ReplaceContract(back.Replaces, back.Text, func(_, _ mesh.Contract) error { return nil })
}
