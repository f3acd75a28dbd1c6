// Cortex is a REPL in which every line is a task that can be interrupted,
// sent to the background and killed.
package main

import (
	"os"

	"cortex/repl/cli"
)

// version is set by a release build.
var version string

func main() {
	os.Exit(cli.Run(os.Args[1:], version))
}
