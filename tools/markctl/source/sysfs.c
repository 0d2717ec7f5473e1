// SPDX-License-Identifier: MIT
/* Reads what the module shows of a process under /sys/kernel/markpool. */
#include "source/sysfs.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "cli.h"
#include "input.h"
#include "source/profile.h"
#include "text.h"

#define MAX_PART_BYTES (MARKPOOL_MAX_NODES * sizeof(struct markpool_node))

static char *entry_path(uint64_t id, const char *name)
{
	return g_strdup_printf(MARKPOOL_SYSFS "/%" PRIu64 "/%s", id, name);
}

static GString *read_attribute(uint64_t id, const char *name, GError **error)
{
	g_autofree char *path = entry_path(id, name);

	return input_read(path, MAX_PART_BYTES, NULL, error);
}

static char *read_line(uint64_t id, const char *name, GError **error)
{
	GString *value = read_attribute(id, name, error);

	if (!value)
		return NULL;
	if (g_str_has_suffix(value->str, "\n"))
		g_string_truncate(value, value->len - 1);
	return g_string_free(value, false);
}

static bool read_text(struct run *run, uint64_t id, const char *name,
		      const char **text, GError **error)
{
	g_autofree char *line = read_line(id, name, error);

	if (line)
		*text = run_text(run, line);
	return line;
}

bool sysfs_number(uint64_t id, const char *name, uint64_t *value,
		  GError **error)
{
	g_autofree char *line = read_line(id, name, error);

	return line && g_ascii_string_to_unsigned(line, 10, 0, UINT64_MAX,
						  value, error);
}

static int compare_ids(const void *a, const void *b)
{
	return compare(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* The numbers that name the directories in @path whose @attribute we may read. */
static GArray *list_numbers(const char *path, const char *attribute,
			    GError **error)
{
	g_autoptr(GDir) directory = g_dir_open(path, 0, error);
	const char *name;
	GArray *ids;

	if (!directory)
		return NULL;
	ids = g_array_new(false, false, sizeof(uint64_t));
	while ((name = g_dir_read_name(directory))) {
		g_autofree char *file =
			g_build_filename(path, name, attribute, NULL);
		uint64_t id;

		if (g_ascii_string_to_unsigned(name, 10, 0, UINT64_MAX, &id,
					       NULL) &&
		    !access(file, R_OK))
			g_array_append_val(ids, id);
	}
	g_array_sort(ids, compare_ids);
	return ids;
}

GArray *sysfs_list(GError **error)
{
	if (access(MARKPOOL_SYSFS, F_OK)) {
		fail(error,
		     "the markpool module is not loaded; see 'markctl check'");
		return NULL;
	}
	return list_numbers(MARKPOOL_SYSFS, "pid", error);
}

bool sysfs_find(uint32_t pid, uint64_t *id, GError **error)
{
	g_autoptr(GArray) ids = sysfs_list(error);

	if (!ids)
		return false;
	for (guint i = ids->len; i--;) {
		uint64_t its;

		*id = g_array_index(ids, uint64_t, i);
		if (sysfs_number(*id, "pid", &its, NULL) && its == pid)
			return true;
	}
	return fail(error,
		    "process %u has no pool, seal or profile that you may read",
		    pid);
}

static struct short_text pool_attribute(uint64_t number, const char *name)
{
	return text_format("pools/%" PRIu64 "/%s", number, name);
}

static bool read_pool(struct run *run, struct pool *pool, uint64_t id,
		      uint64_t number)
{
	return read_text(run, id, pool_attribute(number, "name").text,
			 &pool->name, NULL) &&
	       read_text(run, id, pool_attribute(number, "seals").text,
			 &pool->seals, NULL) &&
	       sysfs_number(id, pool_attribute(number, "size").text,
			    &pool->size, NULL) &&
	       sysfs_number(id, pool_attribute(number, "pinned_bytes").text,
			    &pool->pinned_bytes, NULL);
}

/* Pools come and go meanwhile, so one that cannot be read is no error. */
static void read_pools(struct run *run, struct process *process, uint64_t id)
{
	g_autofree char *path = entry_path(id, "pools");
	g_autoptr(GArray) numbers = list_numbers(path, "name", NULL);
	struct pool pool;

	g_array_set_size(process->pools, 0);
	if (!numbers)
		return;
	for_each_item(const uint64_t, number, numbers)
		if (read_pool(run, &pool, id, *number))
			g_array_append_val(process->pools, pool);
}

bool sysfs_read_state(struct run *run, struct process *process, uint64_t id,
		      GError **error)
{
	uint64_t sealed, pinned;

	if (!read_text(run, id, "comm", &process->name, error) ||
	    !sysfs_number(id, "sealed", &sealed, error) ||
	    !sysfs_number(id, "pinned_bytes", &pinned, error))
		return false;
	process->module = true;
	process->sealed |= sealed;
	/* A process that has ended has nothing pinned any more. */
	process->pinned_bytes = MAX(process->pinned_bytes, pinned);
	read_pools(run, process, id);
	return true;
}

/*
 * Nodes and objects are only ever appended. So a tree that is read while it
 * grows is whole, and a list that is read after it has all that it names.
 */
static const struct {
	enum markpool_part part;
	const char *name;
} reading_order[MARKPOOL_NR_PARTS] = {
	{ MARKPOOL_PART_CPU, "profile/cpu" },
	{ MARKPOOL_PART_FAULTS, "profile/faults" },
	{ MARKPOOL_PART_BLOCKS, "profile/blocks" },
	{ MARKPOOL_PART_OBJECTS, "profile/objects" },
};

bool sysfs_has_profile(uint64_t id)
{
	g_autofree char *path = entry_path(id, "profile");

	return !access(path, F_OK);
}

bool sysfs_take_profile(uint64_t id, struct sysfs_profile *profile,
			GError **error)
{
	if (!sysfs_number(id, "profile/hz", &profile->hz, error) ||
	    !sysfs_number(id, "profile/cpu_ns", &profile->cpu_ns, error))
		return false;
	for (int i = 0; i < MARKPOOL_NR_PARTS; i++) {
		GString *file =
			read_attribute(id, reading_order[i].name, error);
		struct bytes *part = &profile->parts[reading_order[i].part];

		if (!file)
			return false;
		part->size = file->len;
		part->data = g_string_free(file, false);
	}
	return true;
}

bool sysfs_add_profile(struct symbols *symbols, struct process *process,
		       const struct sysfs_profile *profile, GError **error)
{
	process->hz = profile->hz;
	process->cpu_ns = profile->cpu_ns;
	return profile_read_parts(symbols, process, profile->parts, error);
}

bool sysfs_read_profile(struct symbols *symbols, struct process *process,
			uint64_t id, GError **error)
{
	struct sysfs_profile profile = {};
	bool ok = !sysfs_has_profile(id) ||
		  (sysfs_take_profile(id, &profile, error) &&
		   sysfs_add_profile(symbols, process, &profile, error));

	for (int part = 0; part < MARKPOOL_NR_PARTS; part++)
		g_free((char *)profile.parts[part].data);
	return ok;
}

void sysfs_discard_profile(uint64_t id)
{
	g_autofree char *path = entry_path(id, "profile/discard");
	int fd = open(path, O_WRONLY | O_CLOEXEC);

	if (fd < 0)
		return;
	(void)!write(fd, "1", 1);
	close(fd);
}
