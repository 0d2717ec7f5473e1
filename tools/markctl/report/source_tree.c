// SPDX-License-Identifier: MIT
/* The checkout that a program was built from. */
#include "report/source_tree.h"

#include <stdlib.h>

#include "symbols/owner.h"
#include "text.h"

static char *find_checkout(void)
{
	char *directory = g_get_current_dir();

	while (!g_str_equal(directory, "/")) {
		g_autofree char *git =
			g_build_filename(directory, ".git", NULL);
		g_autofree char *child = NULL;

		if (g_file_test(git, G_FILE_TEST_EXISTS))
			return directory;
		child = directory;
		directory = g_path_get_dirname(child);
	}
	g_free(directory);
	return g_get_current_dir();
}

static char *as_prefix(const char *path)
{
	g_autofree char *safe = text_make_safe(path);

	return g_build_path("/", safe, "/", NULL);
}

struct source_tree source_tree_at(const char *directory)
{
	g_autofree char *path =
		directory ? g_canonicalize_filename(directory, NULL) :
			    find_checkout();
	g_autofree char *real_path = realpath(path, NULL);

	return (struct source_tree){ as_prefix(path),
				     as_prefix(real_path ?: path) };
}

void source_tree_clear(struct source_tree *tree)
{
	g_free(tree->path);
	g_free(tree->real_path);
}

/* A relative @path, as from -ffile-prefix-map=TOP=., starts at the tree's top. */
char *source_tree_relative(const struct source_tree *tree, const char *path)
{
	g_autofree char *whole = g_canonicalize_filename(path, tree->path);

	if (g_str_has_prefix(whole, tree->path))
		return g_strdup(whole + strlen(tree->path));
	if (g_str_has_prefix(whole, tree->real_path))
		return g_strdup(whole + strlen(tree->real_path));
	return NULL;
}

char *source_tree_file(const struct source_tree *tree,
		       const struct frame *frame)
{
	/* A distribution's libraries have relative paths, into trees of their own. */
	if (!frame->file ||
	    (*frame->file != '/' && frame_owner(frame) <= OWNER_RUNTIME))
		return NULL;
	return source_tree_relative(tree, frame->file);
}

const struct frame *source_tree_frame(const struct source_tree *tree,
				      const struct run *run, uint32_t stack)
{
	uint32_t own = stack_own_part(run, stack);

	for (stack = own; stack; stack = run_caller(run, stack)) {
		const struct frame *frame = run_frame(run, stack);
		g_autofree char *path = source_tree_file(tree, frame);

		if (path)
			return frame;
	}
	return own ? run_frame(run, own) : NULL;
}
