// SPDX-License-Identifier: MIT
/* A baseline: the allow file that accepts a run's findings, and no others. */
#include "judge/signature.h"
#include "report/format.h"
#include "text.h"

struct writer {
	struct signer signer;
	/* Maps an entry to its signature_lines(). An empty set accepts any number. */
	GHashTable *entries;
	bool by_address;
	bool no_stack;
};

static void add_finding(struct writer *writer, enum event event,
			const struct sample *sample)
{
	struct signature signature =
		signature_of(&writer->signer, event, sample);
	g_autofree char *text = signature_text(&signature);
	GHashTable *sites = g_hash_table_lookup(writer->entries, text);

	if (!sites) {
		sites = g_hash_table_new(NULL, NULL);
		g_hash_table_insert(writer->entries, g_steal_pointer(&text),
				    sites);
	}
	writer->by_address |= signature.by_address;
	writer->no_stack |= !signature.length;
	/* Faults move from line to line with the layout of memory. */
	if (signature.length && event != EVENT_FAULT)
		g_hash_table_add(sites, GSIZE_TO_POINTER(signature_lines(
						&signature, signature.length)));
}

/* Warns in the file, for its later readers, and on the terminal, for its writer. */
static void warn(FILE *out, const char *text)
{
	fprintf(out, "# Note: %s.\n", text);
	fprintf(stderr, "markctl: %s\n", text);
}

static void write_head(const struct writer *writer, FILE *out)
{
	const struct run *run = writer->signer.run;
	uint64_t dropped = 0;

	fputs("# Known findings, for markctl's --allow, from 'markctl show --format allow'.\n"
	      "# Each line is KIND at CALLEE < FUNCTION < CALLERS. A fault has no callee.\n",
	      out);
	for (enum event event = 0; event < NR_EVENTS; event++)
		dropped += run_dropped_findings(run, event);
	if (dropped)
		warn(out,
		     "some findings were dropped for want of room, and are not in the baseline");
	if (run_overruns(run))
		warn(out,
		     "no allow file accepts a missed deadline; --deadline sets the limit");
	if (writer->by_address)
		warn(out,
		     "entries with addresses hold for this build alone, as the program is stripped");
	if (writer->no_stack)
		warn(out,
		     "[no stack] accepts any number of events that were only counted");
}

void format_allow(const struct request *request, FILE *out)
{
	const struct run *run = request->run;
	const struct forbidden forbidden = run_forbidden_by_context(run);
	g_autoptr(GHashTable) entries =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
				      (GDestroyNotify)g_hash_table_unref);
	struct writer writer = { .signer = signer_for(run),
				 .entries = entries };
	g_autoptr(GList) texts = NULL;

	for_each_process(process, run)
		for (enum event event = 0; event < NR_EVENTS; event++)
			for_each_item(const struct sample, sample,
				      process->samples[event])
				if (sample_fails(sample, event, &forbidden))
					add_finding(&writer, event, sample);
	write_head(&writer, out);
	/* Entries are sorted by their text, so that two baselines differ little. */
	texts = g_list_sort(g_hash_table_get_keys(entries),
			    (GCompareFunc)strcmp);
	for (const GList *at = texts; at; at = at->next) {
		guint sites = g_hash_table_size(
			g_hash_table_lookup(entries, at->data));

		fputs(at->data, out);
		if (sites)
			fprintf(out, " (%u site%s)", sites, text_plural(sites));
		fputc('\n', out);
	}
	signer_clear(&writer.signer);
}
