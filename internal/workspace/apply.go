package workspace

// Applied reports whether the run's work has been applied, and not undone since.
func (w *Workspace) Applied() bool { return exists(w.file(appliesDir)) }
