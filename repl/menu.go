package repl

import (
	"fmt"
	"slices"

	"cortex/repl/config"
	"cortex/repl/keys"
	"cortex/repl/screen"
	"cortex/widgets/styled"
)

// A channelMenu is the overlay of Ctrl-O, which selects the enabled channels.
type channelMenu struct{ list checklist }

func newChannelMenu(enabledChannels []string, reader *keys.Reader) *channelMenu {
	list := checklist{keys: reader, title: "Channels"}
	for index, name := range config.Channels {
		list.addRow(index+1, slices.Contains(enabledChannels, name))
	}
	return &channelMenu{list}
}

func (m *channelMenu) handleKey(key keys.Key) (bool, action) {
	if key.Name == keys.CtrlO {
		return false, nil
	}
	if result := m.list.handleKey(key); result != checklistAccepted {
		return result == checklistOpen, nil
	}
	var enabledChannels []string
	for index, name := range config.Channels {
		if m.list.selectedRows[index] {
			enabledChannels = append(enabledChannels, name)
		}
	}
	return false, setChannelsAction{enabledChannels}
}

func (m *channelMenu) draw(frame *screen.Frame, width, height int) {
	lines := m.list.renderLines(width, max(countOverlayRows(height)-2, 1), formatChannelRows)
	help := formatKeyHelp(width, "Space selects", "Enter applies", "Esc closes")
	frame.FooterLines = slices.Concat(frame.FooterLines, lines, help)
}

// formatChannelRows returns the name and description of config.Channels[start:end].
func formatChannelRows(start, end, _ int) (lines []styled.Line) {
	for _, name := range config.Channels[start:end] {
		description := "output of its background tasks"
		if name == debugChannel {
			description = "each task's start, backgrounding, signals and end"
		}
		lines = append(lines, styled.NewPlainLine(fmt.Sprintf("%-5s  %s", name, description)))
	}
	return lines
}
