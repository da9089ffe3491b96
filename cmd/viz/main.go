// Viz is Bellmesh's program: a window on optimal control problems, and commands that
// solve, query, run and draw them. Run `viz --help`.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"reflect"
	"slices"
	"strings"
	"syscall"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/alecthomas/kong"

	"bellmesh/cmd/viz/internal/bench"
	_ "bellmesh/cmd/viz/internal/heap"
	"bellmesh/control/criteria"
	"bellmesh/control/methods"
	"bellmesh/internal/spell"
)

type commands struct {
	Version kong.VersionFlag `help:"Print the version."`

	Window      windowCmd      `cmd:"" default:"withargs" help:"Open the window (the default command)."`
	List        listCmd        `cmd:"" help:"List the built-in problems, the methods and the studies."`
	Show        showCmd        `cmd:"" help:"Print a built-in problem's file, as a starting point for your own."`
	Solve       solveCmd       `cmd:"" help:"Solve a problem and refine its mesh until a budget is met."`
	Query       queryCmd       `cmd:"" help:"Print the value and the policy at given states, as CSV."`
	Run         runCmd         `cmd:"" help:"Simulate runs and print their outcomes, as CSV."`
	Sweep       sweepCmd       `cmd:"" help:"Solve over a range of one or two parameters, and print or plot the results."`
	Stationary  stationaryCmd  `cmd:"" help:"Print the long-run means and standard deviations under the policy, as CSV."`
	Figure      figureCmd      `cmd:"" help:"Draw a figure or an animation, or draw an earlier PNG again."`
	Study       studyCmd       `cmd:"" help:"Reproduce an experiment of the habilitation, as figures and a table."`
	Export      exportCmd      `cmd:"" help:"Write a solution's mesh and fields for NumPy, spreadsheets or ParaView."`
	Sensitivity sensitivityCmd `cmd:"" help:"Estimate how the mean payoff of a noisy system depends on its parameters."`
	Swing       swingCmd       `cmd:"" help:"Price a swing or storage contract."`
	Team        teamCmd        `cmd:"" help:"Learn a policy for each agent of a team, from a .dpomdp file."`
	Bench       benchCmd       `cmd:"" help:"Measure speed, accuracy and memory on this machine."`
}

// streams are a command's outputs: results go to stdout, progress and messages to stderr.
type streams struct{ stdout, stderr io.Writer }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // restores the default handler, so a second signal terminates the process
	// A closed pipe becomes a write error, so that the command's other outputs are completed.
	signal.Ignore(syscall.SIGPIPE)
	_, _ = memlimit.Set() // makes the garbage collector respect a container's limit, if there is one
	os.Exit(execute(ctx, os.Args[1:], &streams{os.Stdout, os.Stderr}))
}

// selectGrammar returns a struct with the fields of [commands] that args can reach. Building the grammar of
// every command takes longer than a small solve, so a command line that starts with a command gets that one alone.
func selectGrammar(args []string) any {
	all := reflect.TypeFor[commands]()
	fields := []reflect.StructField{all.Field(0)}
	for field := range all.Fields() {
		if _, isCommand := field.Tag.Lookup("cmd"); isCommand && len(args) > 0 && args[0] == strings.ToLower(field.Name) {
			return reflect.New(reflect.StructOf(append(fields, field))).Interface()
		}
	}
	return &commands{}
}

// newParser returns a parser for args, which calls exit after printing the help or the version.
func newParser(ctx context.Context, args []string, out *streams, exit func(int)) *kong.Kong {
	return kong.Must(selectGrammar(args),
		kong.Name("viz"),
		kong.Description("Bellmesh solves optimal control problems on adaptive meshes, and shows them.\n\n"+
			"Examples:\n\n  viz\n  viz show pendulum > mine.toml\n  viz solve mine.toml -o mine.hjb\n  viz figure mine.hjb -o mine.png"),
		kong.Writers(out.stdout, out.stderr),
		kong.Exit(exit),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
		kong.WithHyphenPrefixedParameters(true), // --state -0.5,0
		kong.KindMapper(reflect.Int, kong.MapperFunc(decodeInteger)),
		kong.KindMapper(reflect.Uint64, kong.MapperFunc(decodeInteger)),
		kong.TypeMapper(reflect.TypeFor[map[string]float64](), kong.MapperFunc(decodeAssignments)),
		kong.PostBuild(requireFlagValues),
		kong.BindTo(ctx, (*context.Context)(nil)),
		kong.Bind(out),
		kong.Vars{"version": formatVersion(), "tables": strings.Join(bench.ListTableNames(), ", "), "methods": strings.Join(methods.Names(), ", "), "criteria": strings.Join(criteria.Names(), ", ")},
	)
}

// execute runs one command line and returns its exit status.
func execute(ctx context.Context, args []string, out *streams) int {
	hasPrintedHelp := false
	if len(args) > 0 && args[0] == "help" {
		args = slices.Concat(args[1:], []string{"--help"})
	}
	parser := newParser(ctx, args, out, func(int) { hasPrintedHelp = true })
	command, err := parser.Parse(args)
	if hasPrintedHelp {
		return 0
	}
	if err != nil {
		err = cmp.Or(diagnoseUnknownCommand(parser, args), err)
	} else {
		err = checkRepeatedFlags(command)
	}
	if err == nil {
		err = command.Run()
	}
	switch {
	case err == nil:
		return 0
	case errors.Is(err, context.Canceled):
		fmt.Fprintln(out.stderr, "viz: interrupted")
		return 130
	case errors.Is(err, syscall.EPIPE): // the reader closed the pipe, as in `viz run … | head`
		return 141
	}
	fmt.Fprintln(out.stderr, "viz:", err)
	return 1
}

// diagnoseUnknownCommand returns an error if args[0] is a mistyped command that was parsed as the window's source, else nil.
func diagnoseUnknownCommand(parser *kong.Kong, args []string) error {
	var names []string
	for _, command := range parser.Model.Children {
		names = append(names, command.Name)
	}
	if len(args) < 2 || strings.HasPrefix(args[0], "-") || strings.HasPrefix(args[1], "-") || slices.Contains(names, args[0]) {
		return nil
	}
	if _, err := os.Stat(args[0]); err == nil || isBuiltin(args[0]) {
		return nil
	}
	return fmt.Errorf("unknown command %q%s", args[0], spell.FormatHint(args[0], names))
}
