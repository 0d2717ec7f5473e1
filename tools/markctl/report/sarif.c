// SPDX-License-Identifier: MIT
/* SARIF 2.1.0: a result for each finding, for code scanning and for editors. */
#include "report/findings.h"
#include "report/format.h"
#include "report/words.h"
#include "saved/fields.h"
#include "symbols/frame.h"

#define SCHEMA                                                        \
	"https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/" \
	"schemas/sarif-schema-2.1.0.json"
#define ROOT_ID "SRCROOT"

static const struct rule {
	const char *id;
	const char *description;
	const char *help;
} rules[] = {
	{ "alloc", "Checked code allocates or frees memory.",
	  "Allocate before the seal, or from a pool that was made then." },
	{ "fault", "Checked code takes a page fault.",
	  "Touch and pin the memory first, with mark_seal() or markctl's --pin." },
	{ "block", "Real-time code sleeps outside its cycle's own wait.",
	  "Hand the work to a thread that may wait." },
	{ "lock", "Real-time code takes a lock that can hold it up.",
	  "Use a mutex that inherits priority, or share the data without a lock." },
	{ "syscall", "Real-time code makes a system call.",
	  "Hand the call to a thread that is not real-time." },
	{ RULE_DEADLINE, "A cycle takes longer than its deadline.",
	  "'markctl show --event cycle' says where its time went." },
	{ RULE_NOT_CHECKED, "The check did not take place, or not all of it.",
	  "Remove the cause that the message gives, and run the check again." },
	{ RULE_COMMAND, "The command that was checked did not succeed.",
	  "What it did not get to was not checked: see its own output." },
};

struct writer {
	const struct run *run;
	const struct source_tree *source;
	GHashTable *frames; /* caches the stackFrame of each frame */
};

/* Braces would be placeholders, and "[text](target)" a link. */
static json_t *message_json(const char *text)
{
	g_autoptr(GString) plain = g_string_new(text);

	g_string_replace(plain, "{", "{{", 0);
	g_string_replace(plain, "}", "}}", 0);
	if (strstr(text, "](")) {
		g_string_replace(plain, "\\", "\\\\", 0);
		g_string_replace(plain, "[", "\\[", 0);
		g_string_replace(plain, "]", "\\]", 0);
	}
	return json_pack("{s:s}", "text", plain->str);
}

static json_t *uri_json(const char *path)
{
	g_autofree char *escaped = g_uri_escape_string(path, "/", false);

	return json_sprintf("%s%s", *path == '/' ? "file://" : "", escaped);
}

/* Takes over @relative, which is NULL if @path is outside the source tree. */
static json_t *artifact_json(char *relative, const char *path)
{
	g_autofree char *tidy = *path == '/' ?
					g_canonicalize_filename(path, NULL) :
					g_strdup(path);
	json_t *json = json_pack("{s:o, s:s*}", "uri",
				 uri_json(relative ?: tidy), "uriBaseId",
				 relative ? ROOT_ID : NULL);

	g_free(relative);
	return json;
}

/* Code scanning drops a result that has no file, so a binary stands in for one. */
static json_t *binary_json(const struct writer *writer, const char *path)
{
	if (!path || *path != '/')
		return NULL;
	return json_pack(
		"{s:o}", "artifactLocation",
		artifact_json(source_tree_relative(writer->source, path),
			      path));
}

static json_t *location_json(const struct writer *writer,
			     const struct frame *frame)
{
	g_autofree char *function = frame_brief(frame);
	json_t *physical;

	if (frame->file)
		physical = json_pack(
			"{s:o, s:{s:I}}", "artifactLocation",
			artifact_json(source_tree_file(writer->source, frame),
				      frame->file),
			"region", "startLine", (json_int_t)MAX(frame->line, 1));
	else
		physical = binary_json(writer, frame->object);
	return json_pack("{s:o*, s:[{s:s, s:s}]}", "physicalLocation", physical,
			 "logicalLocations", "fullyQualifiedName", function,
			 "kind", "function");
}

static json_t *stacks_json(const struct writer *writer, uint32_t stack)
{
	json_t *frames;

	if (!stack)
		return NULL;
	frames = json_array();
	for (; stack; stack = run_caller(writer->run, stack)) {
		const struct frame *frame = run_frame(writer->run, stack);
		json_t *json = g_hash_table_lookup(writer->frames, frame);

		if (!json) {
			json = json_pack("{s:o}", "location",
					 location_json(writer, frame));
			g_hash_table_insert(writer->frames, (void *)frame,
					    json);
		}
		json_array_append(frames, json);
	}
	return json_pack("[{s:o}]", "frames", frames);
}

static json_t *locations_json(const struct writer *writer, uint32_t stack,
			      const char *program)
{
	const struct frame *frame =
		source_tree_frame(writer->source, writer->run, stack);
	json_t *binary;

	if (frame)
		return json_pack("[o]", location_json(writer, frame));
	binary = binary_json(writer, program);
	return binary ? json_pack("[{s:o}]", "physicalLocation", binary) : NULL;
}

static json_t *result_json(const struct writer *writer,
			   const struct finding *finding)
{
	g_autofree char *hash = g_compute_checksum_for_string(
		G_CHECKSUM_SHA256, finding->name, -1);

	return json_pack("{s:s, s:s, s:o, s:o*, s:o*, s:o*, s:{s:s}}", "ruleId",
			 finding->rule, "level", "error", "message",
			 message_json(finding->message), "locations",
			 locations_json(writer, finding->stack,
					finding->program),
			 "relatedLocations",
			 locations_json(writer, finding->other_stack, NULL),
			 "stacks", stacks_json(writer, finding->stack),
			 "partialFingerprints", "signature/v1", hash);
}

static json_t *tool_json(void)
{
	json_t *list = json_array();

	for (size_t i = 0; i < G_N_ELEMENTS(rules); i++)
		json_array_append_new(
			list,
			json_pack("{s:s, s:{s:s}, s:{s:s}, s:{s:s}}", "id",
				  rules[i].id, "shortDescription", "text",
				  rules[i].description, "fullDescription",
				  "text", rules[i].description, "help", "text",
				  rules[i].help));
	return json_pack("{s:{s:s, s:s, s:o}}", "driver", "name", "markctl",
			 "version", MARKCTL_VERSION, "rules", list);
}

static json_t *invocation_json(const struct run *run, const GArray *findings)
{
	static const char *const levels[NOTE_DOUBT] = {
		[NOTE_REFUSAL] = "error",
		[NOTE_UNCHECKED] = "warning",
		[NOTE_REMARK] = "note",
	};
	json_t *notes = json_array();
	bool successful = true;

	for_each_item(const struct finding, finding, findings)
		successful &= !finding->is_error;
	for (int kind = 0; kind < NOTE_DOUBT; kind++)
		for_each_note(note, run, kind)
			json_array_append_new(notes,
					      json_pack("{s:s, s:o}", "level",
							levels[kind], "message",
							message_json(note)));
	return json_pack("{s:b, s:s*, s:o}", "executionSuccessful", successful,
			 "commandLine", run->command,
			 "toolExecutionNotifications", notes);
}

void format_sarif(const struct request *request, FILE *out)
{
	const struct run *run = request->run;
	g_autoptr(GArray) findings = findings_new(run);
	g_autoptr(GHashTable) frames = json_cache_new();
	const struct writer writer = { run, request->source, frames };
	json_t *results = json_array();
	json_auto_t *json = json_pack(
		"{s:s, s:s, s:[{s:o, s:[o], s:{s:{s:o}}, s:o}]}", "$schema",
		SCHEMA, "version", "2.1.0", "runs", "tool", tool_json(),
		"invocations", invocation_json(run, findings),
		"originalUriBaseIds", ROOT_ID, "uri",
		uri_json(request->source->path), "results", results);

	for_each_item(const struct finding, finding, findings)
		json_array_append_new(results, result_json(&writer, finding));
	json_dumpf(json, out, JSON_COMPACT);
	fputc('\n', out);
}
