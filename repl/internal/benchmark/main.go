// Benchmark compares cortex with bash and with the other shells and task runners on PATH:
//
//	go run ./repl/internal/benchmark [-processes COUNT] [PATTERN...]
//
// PATTERN selects rows by name, and COUNT idle processes run meanwhile. Each result is a median unless
// it is labelled as a total.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// homeDirectory is the temporary home and working directory of every measured program.
var homeDirectory string

type row struct {
	name    string
	measure func()
}

func main() {
	log.SetFlags(0)
	processCount := flag.Int("processes", 0, "the number of unrelated idle processes to run meanwhile")
	flag.Parse()
	var err error
	homeDirectory, err = os.MkdirTemp("", "cortex-benchmark-")
	panicOnError(err)
	defer func() { _ = os.RemoveAll(homeDirectory) }()
	buildCommand := exec.Command("go", "build", "-o", filepath.Join(homeDirectory, "bin", "cortex"), "cortex")
	buildCommand.Stderr = os.Stderr
	buildCommand.Env = append(os.Environ(), "CGO_ENABLED=0")
	panicOnError(buildCommand.Run())
	if pythonPath, err := exec.Command("python3", "-c", "import sys; print(sys.executable)").Output(); err == nil {
		panicOnError(os.Symlink(strings.TrimSpace(string(pythonPath)), filepath.Join(homeDirectory, "bin", "python3"))) // bypasses a version manager's shim
	}
	panicOnError(os.Setenv("PATH", filepath.Join(homeDirectory, "bin")+":"+os.Getenv("PATH")))
	configureReferenceShells()
	defer startIdleProcesses(*processCount)()

	pattern := regexp.MustCompile("(?i)" + strings.Join(flag.Args(), "|"))
	for _, r := range slices.Concat(latencyRows, bashRows, stateRows, sessionRows, throughputRows, taskRowRows, logRows, stackRows, interfaceRows, scaleRows) {
		if pattern.MatchString(r.name) {
			fmt.Println(r.name)
			r.measure()
		}
	}
}

// startIdleProcesses starts count processes that block until stop is called or the benchmark exits.
func startIdleProcesses(count int) (stop func()) {
	reader, writer, err := os.Pipe()
	panicOnError(err)
	for range count {
		cmd := exec.Command("cat")
		cmd.Stdin = reader
		panicOnError(cmd.Start())
	}
	return func() { _ = writer.Close() }
}

func panicOnError(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func isInstalled(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}

func newCommand(args ...string) *exec.Cmd {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir = homeDirectory
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + homeDirectory, "TMPDIR=" + homeDirectory, "TERM=xterm-256color",
		"LANG=C.UTF-8", "SHELL=/bin/bash"}
	return cmd
}

func writeFile(name, text string) {
	panicOnError(os.MkdirAll(filepath.Dir(filepath.Join(homeDirectory, name)), 0o700))
	panicOnError(os.WriteFile(filepath.Join(homeDirectory, name), []byte(text), 0o700))
}

func repeatTemplate(count int, template string) string {
	var text strings.Builder
	for i := range count {
		text.WriteString(strings.ReplaceAll(template, "#N", fmt.Sprint(i)))
	}
	return text.String()
}

func measureMedian(roundCount int, measureOnce func() time.Duration) time.Duration {
	var durations []time.Duration
	for range roundCount {
		durations = append(durations, measureOnce())
	}
	return computeMedian(durations)
}

func computeMedian(durations []time.Duration) time.Duration {
	slices.Sort(durations)
	return durations[len(durations)/2]
}

// A comparison prints each subject's duration, and its ratio to the first one.
type comparison struct{ baseline time.Duration }

func (c *comparison) printResult(name string, duration time.Duration) {
	if c.baseline == 0 {
		c.baseline = duration
	}
	fmt.Printf("  %-34s %10.3f ms %7.2fx\n", name, duration.Seconds()*1000, float64(duration)/float64(c.baseline))
}

// A subject is one measured operation. The first word of name is the program that it requires.
type subject struct {
	name    string
	measure func() time.Duration
}

// compareSubjects prints the median of roundCount measurements of each installed subject. It
// interleaves batches, so that a change in system load affects all subjects equally.
func compareSubjects(roundCount int, subjects ...subject) {
	subjects = slices.DeleteFunc(subjects,
		func(s subject) bool { return !isInstalled(strings.TrimSuffix(strings.Fields(s.name)[0], ",")) })
	batchSize := min(10, roundCount)
	durations := make([][]time.Duration, len(subjects))
	for range roundCount / batchSize {
		for i, s := range subjects {
			for range batchSize {
				durations[i] = append(durations[i], s.measure())
			}
		}
	}
	var c comparison
	for i, s := range subjects {
		c.printResult(s.name, computeMedian(durations[i]))
	}
}

func printDuration(name string, duration time.Duration) {
	fmt.Printf("  %-34s %10.3f ms\n", name, duration.Seconds()*1000)
}
