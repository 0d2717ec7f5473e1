# SPDX-License-Identifier: GPL-2.0-only
# Turn the console blocks of a page, in reST or Markdown, into a bash script.
# It gives each command's status and output, and what the page shows, to compare(),
# which is in commands_test.sh. The status is 0 unless "echo $?" follows to show it.

function emit(expected)
{
	if (command != "") {
		printf "{ %s\n} >\"$printed\" 2>&1\n", command
		printf "compare \"%s:%d\" $? %d <<'SHOWN' || exit\n%sSHOWN\n",
			FILENAME, line, expected, shown
	}
	command = shown = ""
}

{
	match($0, /^ */)
	depth = RLENGTH
	text = substr($0, depth + 1)
}

/^```/ || (margin != "" && text != "" && depth <= margin) {
	emit(0)
	inside = 0
	margin = ""
}

/^```console/ { inside = 1 }
text == ".. code-block:: console" { inside = 1; margin = depth }
!inside { next }

/^```console guest/ || text == ":class: guest" { print "# needs the guest" }

continued { command = command "\n" text }
!continued && shows_status { emit(text); shows_status = 0; next }
!continued && text == "$ echo $?" { shows_status = 1; next }
!continued && text ~ /^\$ / {
	emit(0)
	command = substr(text, 3)
	line = FNR
}
!continued && text !~ /^\$ / && command != "" { shown = shown text "\n" }
{ continued = (continued || text ~ /^\$ /) && text ~ /[\\|]$/ }

END { emit(0) }
