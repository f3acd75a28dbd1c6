package main

import "time"

var logRows = []row{{"/logs of a short and a full log", measureLogs}}

func measureLogs() {
	const line = "a line of the kind that a build or a server prints, more or less"
	t := startAndWaitForPrompt("cortex")
	defer t.close()
	t.timeLine("{ yes "+line+" | head -n 100; echo THE-END; } &", "done")
	t.timeLine("{ yes "+line+" | head -n 1100000; echo THE-END; } &", "done")
	compareSubjects(30,
		subject{"cortex, -n 20 of 100 lines", func() time.Duration { return t.timeLine("/logs -n 20 1", "THE-END", promptMarker) }},
		subject{"cortex, -n 20 of 64 MiB", func() time.Duration { return t.timeLine("/logs -n 20 2", "THE-END", promptMarker) }})
	printDuration("all of 64 MiB, piped", measureMedian(5, func() time.Duration {
		return t.timeLine("/logs 2 | tail -n 1", "THE-END", promptMarker)
	}))
}
