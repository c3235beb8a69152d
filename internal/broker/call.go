package broker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"curfew/internal/broker/tool"
)

// The verdicts of a Receipt.
const (
	Allow = "allow"
	Ask   = "ask"
	Deny  = "deny"
)

const (
	ruleDefault  = "broker"
	ruleUnknown  = "broker.unknown-tool"
	ruleUnusable = "broker.unusable-tool"
	ruleRate     = "broker.rate"
)

// A Receipt records one call. Its text is bounded and holds no known secret.
type Receipt struct {
	Tool    string
	Args    string
	Verdict string
	Rule    string
	Detail  string
}

func (b *Broker) call(ctx context.Context, t tool.Tool, args json.RawMessage) *mcp.CallToolResult {
	if !b.rate.Allow() {
		b.overRate.Do(func() {
			b.record(Receipt{Tool: t.Name, Verdict: Deny, Rule: ruleRate, Detail: "calls are coming too fast"})
		})
		return b.reply(failure(fmt.Errorf("refused: more than %d calls a second. Wait a little, then try again", callsPerSecond)))
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(b.life, cancel)()
	select {
	case b.running <- struct{}{}:
		defer func() { <-b.running }()
	case <-ctx.Done():
		return b.reply(failure(ctx.Err()))
	}

	res, err := guarded(ctx, t, args)
	receipt := Receipt{Tool: t.Name, Args: string(args), Verdict: Allow, Rule: cmp.Or(t.Rule, ruleDefault)}
	var refusal *tool.Refusal
	switch {
	case errors.As(err, &refusal):
		receipt.Verdict, receipt.Rule, receipt.Detail = Deny, refusal.Rule, refusal.Reason
	case err != nil:
		receipt.Detail = "failed: " + err.Error()
	case res.Card != "":
		receipt.Verdict, receipt.Detail = Ask, "card "+res.Card
	case res.Failed:
		receipt.Detail = "failed"
	}
	if err != nil {
		res = failure(err)
	}
	if err := b.record(receipt); err != nil {
		res = failure(fmt.Errorf("the call was made, but its reply is withheld because no receipt could be kept: %w", err))
	}
	return b.reply(res)
}

// guarded keeps a tool's panic from ending the process that enforces the run's bounds.
func guarded(ctx context.Context, t tool.Tool, args json.RawMessage) (res tool.Result, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%s broke: %v", t.Name, cause)
		}
	}()
	return t.Call(ctx, args)
}

func failure(err error) tool.Result {
	return tool.Result{Text: err.Error(), Failed: true}
}

func (b *Broker) record(r Receipt) error {
	if b.opts.Record == nil {
		return nil
	}
	for _, field := range []*string{&r.Tool, &r.Args, &r.Detail} {
		*field = cut(b.redact(*field), maxReceiptText)
	}
	return b.opts.Record(r)
}

func (b *Broker) reply(res tool.Result) *mcp.CallToolResult {
	text := b.redact(res.Text)
	out := &mcp.CallToolResult{IsError: res.Failed}
	if len(text) > maxReply {
		text = fmt.Sprintf("%s\n[curfew: this reply was cut to %d of its %d bytes; ask for less]", cut(text, maxReply), maxReply, len(text))
	} else if res.Data != nil {
		out.StructuredContent = b.redactData(res.Data)
	}
	out.Content = []mcp.Content{&mcp.TextContent{Text: text}}
	room := maxImages
	for _, image := range res.Images {
		if room -= len(image.Data); room < 0 {
			out.Content = append(out.Content, &mcp.TextContent{Text: "[curfew: this reply was cut; its pictures are too large]"})
			break
		}
		out.Content = append(out.Content, &mcp.ImageContent{MIMEType: image.Type, Data: image.Data})
	}
	return out
}

// redactData returns data without known secrets, or nothing if it is too large or no longer JSON.
// The reply's text says the same, so nothing is lost.
func (b *Broker) redactData(data any) any {
	encoded, err := tool.JSON(data)
	clean := json.RawMessage(b.redact(string(encoded)))
	if err != nil || len(clean) > 2*maxReply || !json.Valid(clean) {
		return nil
	}
	return clean
}

func (b *Broker) redact(text string) string {
	if b.opts.Redact == nil {
		return text
	}
	return b.opts.Redact(text)
}

func cut(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return strings.ToValidUTF8(text[:size], "") + "…"
}
