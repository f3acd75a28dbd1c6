package commands

import (
	"io"
	"strings"
	"testing"
)

func TestLogPrinterMergesPartialLines(t *testing.T) {
	for width, expected := range map[int]string{
		0: "[a] 10%\n[a] 99%\n[b] x\n[a] 99% done\n[a] long line\n[b] y\n",
		5: "[a] 10%\r\x1b[A\x1b[J[a] 99%\n[b] x\n[a] 99% done\n[a] long line\n[b] y\n",
	} {
		var output strings.Builder
		printer := &logPrinter{ctx: t.Context(), out: &output, width: width}
		first := &logStream{printer: printer, label: "[a] "}
		second := &logStream{printer: printer, label: "[b] "}
		_ = first.previewLine("10%")
		_ = first.previewLine("99%")
		_, _ = io.WriteString(second, "x\n")
		_ = first.previewLine("99%")
		_ = first.previewLine("99% d")
		_, _ = io.WriteString(first, "99% done\nlong")
		_, _ = io.WriteString(first, " line")
		_, _ = io.WriteString(second, "y")
		_ = second.endLabelledLine()
		if output.String() != expected {
			t.Errorf("width %d: got %q, expected %q", width, output.String(), expected)
		}
	}
}
