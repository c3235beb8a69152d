package layout_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/tools/go/analysis/checker"
	"golang.org/x/tools/go/analysis/suite/vet"
	"golang.org/x/tools/go/packages"
)

// go vet would first compile every module for each system, which takes minutes. This reads only their declarations.
func TestTheOtherSystemsCodePassesVet(t *testing.T) {
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	for system, arch := range map[string]string{"darwin": "arm64", "windows": "amd64"} {
		planted := map[string][]byte{
			root + "/cmd/misformats/planted_" + system + ".go": []byte("package main\nimport \"fmt\"\nvar _ = fmt.Sprintf(\"%d\", \"text\")"),
			root + "/cmd/mistyped/planted_" + system + ".go":   []byte("package main\nimport \"syscall\"\nvar _ = syscall.Unshare"),
		}
		for _, finding := range findings(t, root, planted, "GOOS="+system, "GOARCH="+arch) {
			if file, _, _ := strings.Cut(finding, ":"); strings.Contains(file, "/planted_") {
				delete(planted, file)
			} else {
				t.Errorf("%s: %s", system, finding)
			}
		}
		for file := range planted {
			t.Errorf("the fault in %s was not found", file)
		}
	}
}

// findings returns the type errors and vet's reports. The end-to-end tests and the benchmarks are for Linux alone.
func findings(t *testing.T, root string, overlay map[string][]byte, env ...string) (found []string) {
	own, err := packages.Load(&packages.Config{
		Mode: packages.LoadAllSyntax | packages.NeedModule, Tests: true, Dir: root, Overlay: overlay,
		Env: append(append(os.Environ(), "CGO_ENABLED=0"), env...),
		ParseFile: func(files *token.FileSet, name string, source []byte) (*ast.File, error) {
			file, err := parser.ParseFile(files, name, source, parser.ParseComments)
			if err == nil && !strings.HasPrefix(name, root+"/") {
				for _, declaration := range file.Decls {
					if function, ok := declaration.(*ast.FuncDecl); ok {
						function.Body = nil
					}
				}
			}
			return file, err
		},
	}, "./cmd/...", "./internal/...", "./packaging/...")
	if err != nil {
		t.Fatal(err)
	}
	for pkg := range packages.Postorder(own) {
		if pkg.Module == nil || !pkg.Module.Main || strings.HasSuffix(pkg.ID, ".test") {
			pkg.Syntax, pkg.Errors, pkg.OtherFiles, pkg.IgnoredFiles = nil, nil, nil, nil
		}
		for _, fault := range pkg.Errors {
			found = append(found, fault.Error())
		}
		pkg.IllTyped = len(pkg.Errors) > 0
	}
	graph, err := checker.Analyze(vet.Suite, own, nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, action := range graph.Roots {
		if action.Err != nil && !action.Package.IllTyped {
			found = append(found, fmt.Sprint(action, ": ", action.Err))
		}
		for _, report := range action.Diagnostics {
			found = append(found, fmt.Sprint(action.Package.Fset.Position(report.Pos), ": ", report.Message))
		}
	}
	return found
}
