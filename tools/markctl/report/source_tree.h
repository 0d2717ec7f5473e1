/* SPDX-License-Identifier: MIT */
/* The checkout that a program was built from, to which CI wants paths relative. */
#ifndef MARKCTL_REPORT_SOURCE_TREE_H
#define MARKCTL_REPORT_SOURCE_TREE_H

#include "model.h"

/* Compilers record either of a directory's names. Both end in a slash. */
struct source_tree {
	char *path;
	char *real_path; /* with no symbolic link */
};

/*
 * @directory need not exist. NULL stands for the top of the Git checkout that has
 * the current directory, or with none for that directory.
 */
struct source_tree source_tree_at(const char *directory);
void source_tree_clear(struct source_tree *tree);

/* @path from the top of @tree, to be freed; or NULL if it lies outside. */
char *source_tree_relative(const struct source_tree *tree, const char *path);

/* The same for the source file of @frame, or NULL if it has none. */
char *source_tree_file(const struct source_tree *tree,
		       const struct frame *frame);

/*
 * The frame of @stack to point at: the program's own or, if that has no line in
 * @tree, its nearest caller that has one. NULL if there is no stack.
 */
const struct frame *source_tree_frame(const struct source_tree *tree,
				      const struct run *run, uint32_t stack);

#endif /* MARKCTL_REPORT_SOURCE_TREE_H */
