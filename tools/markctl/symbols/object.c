// SPDX-License-Identifier: MIT
/* The programs and libraries that processes have loaded, and their files. */
#include "symbols/object.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli.h"
#include "symbols/binary.h"
#include "symbols/source.h"

struct object {
	char *path;
	struct identity identity;
	int fd; /* the adopted file, or -1 */
	/* Until the file is first needed, both of these are NULL. */
	struct binary *binary;
	GError *fault;
	struct source *source;
	struct traits *traits[2]; /* as a library, and as the program */
};

struct objects {
	GHashTable *set;
};

static guint object_hash(const void *key)
{
	const struct object *object = key;

	return g_str_hash(object->path) ^ object->identity.build_id[0];
}

static gboolean object_equal(const void *a, const void *b)
{
	const struct object *left = a, *right = b;

	return g_str_equal(left->path, right->path) &&
	       !memcmp(&left->identity, &right->identity,
		       sizeof(left->identity));
}

static void object_free(void *data)
{
	struct object *object = data;

	g_clear_pointer(&object->source, source_free);
	g_clear_pointer(&object->binary, binary_close);
	g_clear_error(&object->fault);
	if (symbols_has_file(object))
		close(object->fd);
	g_free(object->traits[false]);
	g_free(object->traits[true]);
	g_free(object->path);
	g_free(object);
}

struct objects *objects_new(void)
{
	struct objects *objects = g_new(struct objects, 1);

	objects->set = g_hash_table_new_full(object_hash, object_equal,
					     object_free, NULL);
	return objects;
}

void objects_free(struct objects *objects)
{
	g_hash_table_unref(objects->set);
	g_free(objects);
}

struct object *objects_get(struct objects *objects, const char *path,
			   const struct identity *identity)
{
	struct object key = { (char *)path, *identity, .fd = -1 };
	struct object *object = g_hash_table_lookup(objects->set, &key);

	if (!object) {
		object = g_memdup2(&key, sizeof(key));
		object->path = g_strdup(path);
		g_hash_table_add(objects->set, object);
	}
	return object;
}

const char *object_path(const struct object *object)
{
	return object->path;
}

const struct identity *object_identity(const struct object *object)
{
	return &object->identity;
}

/* A quarter of the descriptors is left for debug files and for the reports. */
static bool may_keep(int fd)
{
	static struct rlimit limit;

	if (!limit.rlim_max && !getrlimit(RLIMIT_NOFILE, &limit)) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
		getrlimit(RLIMIT_NOFILE, &limit);
	}
	return (rlim_t)fd < limit.rlim_cur / 4 * 3;
}

void symbols_adopt(struct object *object, int fd)
{
	if (symbols_has_file(object) || !may_keep(fd)) {
		close(fd);
		return;
	}
	object->fd = fd;
	g_clear_error(&object->fault);
}

bool symbols_has_file(const struct object *object)
{
	return object->fd >= 0;
}

bool symbols_is_file(const struct object *object, int fd)
{
	Elf *elf = identity_open(&object->identity, fd);
	bool same = elf;

	elf_end(elf);
	return same;
}

int object_open(const struct object *object, GError **error)
{
	struct stat status;
	int fd = -1;

	errno = ENOEXEC;
	/* Another process gave us the path, so it may name a FIFO or a device. */
	if (symbols_has_file(object))
		fd = fcntl(object->fd, F_DUPFD_CLOEXEC, 0);
	else if (!stat(object->path, &status) && S_ISREG(status.st_mode))
		fd = open(object->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		fail(error, "%s", g_strerror(errno));
	return fd;
}

struct binary *object_binary(struct object *object)
{
	int fd;

	if (object->binary || object->fault)
		return object->binary;
	/* A name with no slash, such as that of the vDSO, is not a file. */
	if (!symbols_has_file(object) && !strchr(object->path, '/'))
		return NULL;
	fd = object_open(object, &object->fault);
	if (fd >= 0)
		object->binary = binary_open(object->path, fd,
					     &object->identity, &object->fault);
	return object->binary;
}

const char *object_fault(const struct object *object)
{
	return object->fault ? object->fault->message : NULL;
}

struct source *object_source(struct object *object)
{
	if (!object->source) {
		Dwarf_Addr bias = 0;
		Dwarf *dwarf = binary_dwarf(object->binary, &bias);

		object->source = source_new(dwarf, bias);
	}
	return object->source;
}

struct traits **object_traits_cache(struct object *object, bool is_program)
{
	return &object->traits[is_program];
}
