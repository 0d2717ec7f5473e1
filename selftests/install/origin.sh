# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2154

# make_origin DIRECTORY: a bare Git repository of the tree, with any changes that
# have yet to be committed, so that those are tested too.
make_origin() {
	local git=(git --git-dir="$1" --work-tree="$top")

	git init -q --bare --initial-branch=main "$1" &&
		"${git[@]}" add -A &&
		"${git[@]}" -c user.name=test -c user.email=test@example.org commit -qm tree
}
