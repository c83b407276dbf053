package main

import (
	"fmt"
	"html"
	"strings"
)

const (
	chartWidth = 760
	barStart   = 190
	longestBar = 480
	lineHeight = 20
)

// chart draws a group of bars for each of the main measures, each to its own scale.
func chart(columns []*column) string {
	var body strings.Builder
	y := 0
	for _, m := range []measure{reportSize, startTime, restartTime, ruleTime, changeTime, peakMemory} {
		largest := 0.0
		for _, c := range columns {
			largest = max(largest, c.values[m])
		}
		y += lineHeight * 3 / 2
		fmt.Fprintf(&body, "<text x=\"12\" y=\"%d\" font-weight=\"bold\">%s</text>\n", y, m.name)
		for _, c := range columns {
			y += lineHeight
			length, colour := max(int(longestBar*c.values[m]/largest), 1), "#9aa0a6"
			if c.product == holdfast().name {
				colour = "#1a73e8"
			}
			fmt.Fprintf(&body, "<text x=\"%d\" y=\"%d\" text-anchor=\"end\">%s</text>", barStart-8, y, html.EscapeString(c.title()))
			fmt.Fprintf(&body, "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"14\" fill=\"%s\"/>", barStart, y-12, length, colour)
			fmt.Fprintf(&body, "<text x=\"%d\" y=\"%d\">%s</text>\n", barStart+length+6, y, m.format(c.values[m]))
		}
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="13" fill="#202124">
<title>Holdfast's benchmark. Shorter is better.</title>
<rect width="100%%" height="100%%" fill="white"/>
%s</svg>
`, chartWidth, y+lineHeight, &body)
}
