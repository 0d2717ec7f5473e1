// SPDX-License-Identifier: MIT
/* A process's profile: from its parts, or from the file that joins them. */
#include "source/profile.h"

#include "cli.h"

bool profile_read_parts(struct symbols *symbols, struct process *process,
			const struct bytes parts[MARKPOOL_NR_PARTS],
			GError **error)
{
	g_autoptr(GArray) objects =
		code_read_objects(symbols, parts[MARKPOOL_PART_OBJECTS], error);
	struct calltree_source source = { .code = { .symbols = symbols,
						    .objects = objects },
					  .process = process };

	return objects &&
	       calltree_read(&source, EVENT_CPU, parts[MARKPOOL_PART_CPU],
			     error) &&
	       calltree_read(&source, EVENT_BLOCK, parts[MARKPOOL_PART_BLOCKS],
			     error) &&
	       calltree_read(&source, EVENT_FAULT, parts[MARKPOOL_PART_FAULTS],
			     error);
}

bool profile_recognise(const GString *head)
{
	return g_str_has_prefix(head->str, MARKPOOL_PROFILE_MAGIC);
}

bool profile_split(const GString *file, struct markpool_profile_header *header,
		   struct bytes parts[MARKPOOL_NR_PARTS], GError **error)
{
	size_t at;

	if (file->len < sizeof(*header))
		return fail(error, "the profile is cut short");
	memcpy(header, file->str, sizeof(*header));
	if (header->version != MARKPOOL_PROFILE_VERSION)
		return fail(
			error,
			"the profile has version %u, and this markctl reads version %d",
			header->version, MARKPOOL_PROFILE_VERSION);
	at = header->size;
	if (at < sizeof(*header))
		return fail(error, "the profile's header is damaged");
	for (int part = 0; part < MARKPOOL_NR_PARTS; part++) {
		if (at > file->len || header->part_bytes[part] > file->len - at)
			return fail(error, "the profile is cut short");
		parts[part] = (struct bytes){ file->str + at,
					      header->part_bytes[part] };
		at += parts[part].size;
	}
	return true;
}

bool profile_read_file(struct symbols *symbols, const GString *file,
		       GError **error)
{
	struct bytes parts[MARKPOOL_NR_PARTS] = {};
	struct markpool_profile_header header = {};
	struct run *run = symbols_run(symbols);
	g_autofree char *name = NULL;
	struct process *process;

	if (!profile_split(file, &header, parts, error))
		return false;
	name = g_strndup(header.comm, sizeof(header.comm));
	run->profile_only = true;
	process = run_add_process(run, header.pid);
	process->name = run_text(run, name);
	process->module = true;
	process->sealed = parts[MARKPOOL_PART_FAULTS].size;
	process->hz = header.hz;
	process->cpu_ns = header.cpu_ns;
	return profile_read_parts(symbols, process, parts, error);
}
