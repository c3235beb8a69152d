package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"curfew/internal/disk"
	"curfew/internal/fault"
	"curfew/internal/ledger"
	"curfew/internal/seal"
	"curfew/internal/seal/host"
	"curfew/internal/secret"
	"curfew/internal/workspace"
)

const backendNone = "none"

// Result is how a run ended.
type Result struct {
	ledger.Run
	// Changes is the staged work. It is nil for an unsealed run, and when it could not be read.
	Changes *workspace.Changes
}

// WorkspaceDir returns the folder of a run's staged work.
func WorkspaceDir(l *ledger.Ledger, id string) string {
	return filepath.Join(l.RunDir(id), "workspace")
}

func homeDir(l *ledger.Ledger, id string) string { return filepath.Join(l.RunDir(id), "home") }

// Run carries out one bounded run. When it could not be set up the result has no ID, and nothing is recorded.
// An error beside a result with an ID is one of a run that is recorded.
func Run(ctx context.Context, o Options) (Result, error) {
	r, err := begin(ctx, &o)
	if err != nil {
		return Result{}, err
	}
	defer r.release()
	if err = r.start(ctx); err != nil && r.staged != nil {
		_, _ = r.staged.Finish(ctx) // only to release it
	}
	if cannot, ok := errors.AsType[*seal.CommandError](err); ok {
		record, saveErr := r.active.Finish(cannot.Code, EndedByError)
		hint := "check the name, and that its folder is on your PATH; to show a folder inside, add --ro PATH"
		if strings.Contains(r.scope.Command[0], " ") {
			hint = "give the command as separate words; for a shell line: curfew run -- sh -c 'LINE'"
		} else if r.scope.Config.Seal.Backend == backendDocker {
			hint = "check the name; a container has only the programs of its image, which --image chooses"
		}
		return Result{Run: record}, cmp.Or(saveErr, fault.Hint(err, hint))
	}
	if sig, ok := errors.AsType[interruption](err); ok {
		record, saveErr := r.active.Finish(128+int(sig), EndedBySignal)
		return Result{Run: record, Changes: &workspace.Changes{}}, saveErr
	}
	if errors.Is(err, context.Canceled) && r.active.Context.Err() != nil { // a bound or a stop came while the seal was starting
		record, saveErr := r.active.Finish(ExitFailed, EndedByError)
		return Result{Run: record, Changes: &workspace.Changes{}}, saveErr
	}
	if err != nil {
		r.active.Abandon()
		return Result{}, err
	}
	code, endedBy, err := supervise(r.active, r.sealed, o.Signals, r.shutDoors)
	r.shutDoors()
	if err != nil {
		r.active.End(EndedByError)
	}
	r.active.Settle()
	go r.sealed.Close() // beside the reading of its work; release waits for it, and tells of a failure
	var result Result
	var finishErr, saveErr error
	if r.staged != nil {
		result.Changes, finishErr = r.staged.Finish(context.WithoutCancel(ctx))
	}
	result.Run, saveErr = r.active.Finish(code, endedBy)
	return result, errors.Join(err, finishErr, saveErr)
}

// running holds the parts of one run. Each is nil until start has made it.
type running struct {
	*Options
	project workspace.Project
	active  *Active
	scope   *Scope
	staged  *workspace.Workspace
	sealed  seal.Seal
	mesh    meshDoor
	doors   []func()
	shut    sync.Once
}

func begin(ctx context.Context, o *Options) (*running, error) {
	cfg, err := o.settings()
	if err != nil {
		return nil, err
	}
	r := &running{Options: o}
	if o.Scratch {
		r.project.Root = o.Dir
	} else if r.project, err = workspace.Find(ctx, o.Dir); err != nil {
		return nil, err
	}
	if err := o.checkFlags(r.project.Root); err != nil {
		return nil, err
	}
	record := ledger.Run{Kind: cmp.Or(o.Kind, "run"), Project: r.project.Root, Command: o.Command, Backend: cfg.Seal.Backend}
	if record.Continues, err = o.earlier(ctx, r.project.Root); err != nil {
		return nil, err
	}
	if r.active, err = Begin(ctx, o.Ledger, record, time.Duration(cfg.Bounds.Timeout)); err != nil {
		return nil, err
	}
	id := r.active.ID()
	r.scope = &Scope{
		ID: id, Continues: record.Continues, Project: r.project.Root, Origin: r.project.Origin, Dir: o.Ledger.RunDir(id),
		GoSums:  host.GoSums(r.project.Root, disk.Resolve(o.Dir)),
		Command: o.Command, Config: cfg, Branches: o.Branches, ModelOnly: o.ModelOnly, Tools: o.Tools,
		Paths: o.Paths, Ledger: o.Ledger, Cards: o.Cards, Secrets: o.Secrets, Known: new(secret.Known), End: r.active.End,
	}
	return r, nil
}

// start builds the seal with its doors, and starts the command.
func (r *running) start(ctx context.Context) error {
	scope, cfg := r.scope, r.scope.Config
	gitFiles := r.gitFiles(ctx)
	backend, err := r.sealBackend(cfg.Seal.Backend)
	if err != nil {
		return err
	}
	if early, ok := backend.(seal.Preparer); ok {
		var discard func()
		backend, discard = early.Prepare(sealLimits(cfg.Bounds))
		defer discard()
	}
	spec, err := hostSpec(scope)
	if err != nil {
		return err
	}
	ports, err := openPorts(cfg, r.Publish, r.Forward)
	if err != nil {
		return err
	}
	r.doors = append(r.doors, ports.Close)
	gateway, err := OpenGateway(ctx, scope)
	if err != nil {
		return err
	}
	if r.mesh, err = openMesh(scope); err != nil {
		gateway.Close()
		return err
	}
	broker := OpenBroker(scope)
	r.doors = append(r.doors, gateway.Close, func() { broker.Close() })
	r.active.Meter(gateway.Usage)
	r.notify(gateway.Notices...)

	spec.Command, spec.WorkDir = r.Command, disk.Resolve(r.Dir)
	spec.Stdin, spec.Stdout, spec.Stderr = r.Stdin, r.Stdout, r.Stderr
	spec.Listen = slices.Concat(spec.Listen, ports.Listen, gateway.Listen, r.mesh.Listen)
	spec.Files = append(spec.Files, gateway.Files...)
	spec.Env = append(spec.Env, gateway.Env...)
	if cfg.Seal.Backend == backendNone {
		r.notify("this run is NOT sealed: the command has all your access, and writes to the project directly")
	} else if err := r.furnish(ctx, &spec, gateway, gitFiles); err != nil {
		return err
	}
	if err := r.active.Describe(append(r.widenings(cfg), gateway.Widenings...)); err != nil {
		return err
	}
	if r.Started != nil {
		r.Started(scope.ID)
	}
	if r.sealed, err = r.startSeal(backend, spec); err != nil {
		return err
	}
	gateway.Serve(r.sealed.Listener)
	ports.Serve(r.sealed)
	r.mesh.Serve(r.sealed.Listener)
	if listener := r.sealed.Listener(seal.Gateway(BrokerPort)); listener != nil {
		go broker.Serve(listener) //nolint:errcheck // a listener fails when its seal has gone
	}
	return nil
}

func (r *running) notify(messages ...string) {
	for _, message := range messages {
		if r.Notice != nil {
			r.Notice(message)
		}
	}
}

// shutDoors cuts the run off from the network, the broker and its ports.
func (r *running) shutDoors() {
	r.shut.Do(func() {
		for _, shut := range r.doors {
			shut()
		}
	})
}

func (r *running) release() {
	r.shutDoors()
	if r.sealed == nil {
		return
	}
	if err := r.sealed.Close(); err != nil {
		r.notify(fmt.Sprintf("the seal left something behind: %v", err))
	}
}
