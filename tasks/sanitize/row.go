package sanitize

// A cell is one column of a row. Its text is empty if it continues a wide character or a tab.
type cell struct{ text, style string }

var blankCell = cell{text: " "}

// maxCellBytes bounds the combining characters that a cell accumulates.
const maxCellBytes = 64

type row struct {
	cells []cell
	wraps bool // the line continues in the next row
}

// setCharacter puts character in the width cells from column. If width is 0, it extends the previous character.
func (r *row) setCharacter(column, width int, character cell) {
	if width == 1 && column == len(r.cells) {
		r.cells = append(r.cells, character)
		return
	}
	for len(r.cells) < column+width {
		r.cells = append(r.cells, blankCell)
	}
	if width == 0 {
		if column > 0 && len(r.cells[column-1].text) < maxCellBytes {
			r.cells[column-1].text += character.text
		}
		return
	}
	r.splitCharacter(column)
	r.splitCharacter(column + width)
	r.cells[column] = character
	for i := 1; i < width; i++ {
		r.cells[column+i] = cell{style: character.style}
	}
}

// splitCharacter replaces a character that starts before column and covers it with blank cells.
func (r *row) splitCharacter(column int) {
	if column >= len(r.cells) || r.cells[column].text != "" {
		return
	}
	for r.cells[column].text == "" {
		column--
	}
	r.cells[column] = blankCell
	for column++; column < len(r.cells) && r.cells[column].text == ""; column++ {
		r.cells[column] = blankCell
	}
}

// erase blanks the columns from start up to end, or removes them if they end the row.
func (r *row) erase(start, end int) {
	if start >= len(r.cells) {
		return
	}
	r.splitCharacter(start)
	r.splitCharacter(end)
	if end >= len(r.cells) {
		*r = row{cells: r.cells[:start]}
		return
	}
	for column := start; column < end; column++ {
		r.cells[column] = blankCell
	}
}
