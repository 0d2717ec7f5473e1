# SPDX-License-Identifier: GPL-2.0-only
# Turn the console blocks of a page, in reST or Markdown, into a bash script.
# Each command must succeed, unless "echo $?" follows it to show its status.

function emit(expected)
{
	if (command != "") {
		print command
		printf "status=$?; ((status == %d)) || ", expected
		printf "{ echo \"%s:%d: status $status\"; exit 1; }\n", FILENAME, line
	}
	command = ""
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
!continued && shows_status { emit(text); shows_status = 0 }
!continued && text == "$ echo $?" { shows_status = 1; next }
!continued && text ~ /^\$ / {
	emit(0)
	command = substr(text, 3)
	line = FNR
}
{ continued = (continued || text ~ /^\$ /) && text ~ /[\\|]$/ }

END { emit(0) }
