/* SPDX-License-Identifier: MIT */
/* The programs and libraries that processes have loaded, and their files. */
#ifndef MARKCTL_SYMBOLS_OBJECT_H
#define MARKCTL_SYMBOLS_OBJECT_H

#include "symbols/identity.h"

/* A set of objects. It may serve several runs, so each file is read once. */
struct objects;

/* A program or library, wherever it was loaded. It lasts as its set does. */
struct object;

struct objects *objects_new(void);
void objects_free(struct objects *objects);

/*
 * The file that was at @path. It is opened when first needed. If it has changed
 * or gone, and none was adopted, its frames get no names and a run gets a note.
 */
struct object *objects_get(struct objects *objects, const char *path,
			   const struct identity *identity);

const char *object_path(const struct object *object);
const struct identity *object_identity(const struct object *object);

/*
 * Takes @fd over, to read in place of the path, which may be gone by then. It
 * is closed at once if @object has a file, or if descriptors are running out.
 * The first call raises the soft RLIMIT_NOFILE, so start the command before it.
 */
void symbols_adopt(struct object *object, int fd);

/* Whether @object has adopted a file. */
bool symbols_has_file(const struct object *object);

/* Whether @fd is the file that was loaded as @object. */
bool symbols_is_file(const struct object *object, int fd);

/* A new descriptor of the adopted file, or of what is at the path; or -1. */
int object_open(const struct object *object, GError **error);

/* NULL if the file is of no use. Then object_fault() says why, or is NULL. */
struct binary *object_binary(struct object *object);
const char *object_fault(const struct object *object);

/* Reads the debug information. Only for an object that has a binary. */
struct source *object_source(struct object *object);

/* Where object_traits() keeps its result, which g_free() will release. */
struct traits **object_traits_cache(struct object *object, bool is_program);

#endif /* MARKCTL_SYMBOLS_OBJECT_H */
