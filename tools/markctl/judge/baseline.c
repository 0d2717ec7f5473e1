// SPDX-License-Identifier: MIT
/* The entries of allow files that accept one site each. */
#include "judge/baseline.h"

#include "cli.h"
#include "judge/signature.h"
#include "text.h"

#define ANY_NUMBER UINT_MAX

struct entry {
	char *text; /* without its number of sites */
	struct signature signature; /* it has no frames */
	unsigned int sites; /* how many it accepts */
	guint index;
	struct entry *next; /* with the same key */
};

struct baseline {
	GPtrArray *entries;
	/* From the unqualified name of the program's own function to a list. */
	GHashTable *by_function;
};

/* These sets of signature_lines() are a run's sites that match an entry. */
struct tally {
	GHashTable *seen;
	GHashTable *counted; /* those that nothing else accepts */
	bool exceeded;
};

struct judge {
	const struct baseline *baseline;
	struct run *run;
	struct signer signer;
	struct tally *tallies; /* by entry */
};

struct match {
	struct sample *sample;
	const struct entry *entry;
};

static void entry_free(struct entry *entry)
{
	g_free(entry->text);
	g_free(entry);
}

struct baseline *baseline_new(void)
{
	struct baseline *baseline = g_new(struct baseline, 1);

	baseline->entries =
		g_ptr_array_new_with_free_func((GDestroyNotify)entry_free);
	baseline->by_function = g_hash_table_new(g_str_hash, g_str_equal);
	return baseline;
}

void baseline_free(struct baseline *baseline)
{
	g_hash_table_unref(baseline->by_function);
	g_ptr_array_unref(baseline->entries);
	g_free(baseline);
}

bool baseline_is_empty(const struct baseline *baseline)
{
	return !baseline->entries->len;
}

/* What follows "KIND at " in @line, or NULL. */
static const char *read_kind(const char *line, enum event *event)
{
	for (*event = 0; *event < NR_EVENTS; (*event)++) {
		size_t length = strlen(event_names[*event]);

		if (LATE_EVENTS & EVENT_BIT(*event) &&
		    g_str_has_prefix(line, event_names[*event]) &&
		    g_str_has_prefix(line + length, SIGNATURE_AT))
			return line + length + strlen(SIGNATURE_AT);
	}
	return NULL;
}

bool baseline_is_entry(const char *line)
{
	enum event event;

	return read_kind(line, &event);
}

/* Takes " (2 sites)" off the end of @text, if it is there. */
static bool read_sites(char *text, unsigned int *sites)
{
	char *start = g_strrstr(text, " ("), *end;
	guint64 number;

	*sites = ANY_NUMBER;
	if (!start || !g_ascii_isdigit(start[2]))
		return true;
	number = g_ascii_strtoull(start + 2, &end, 10);
	if (!number || number >= ANY_NUMBER ||
	    !(g_str_equal(end, " site)") || g_str_equal(end, " sites)")))
		return false;
	*sites = number;
	*start = '\0';
	g_strchomp(text);
	return true;
}

static const char *unqualified(const char *name)
{
	const char *colons = g_strrstr(name, "::");

	return colons ? colons + 2 : name;
}

static bool same_names(const struct signature *a, const struct signature *b)
{
	return a->event == b->event &&
	       !memcmp(a->names, b->names, sizeof(a->names));
}

/* Baselines of several runs may be put together, and then repeat entries. */
static void insert(struct baseline *baseline, const struct entry *new)
{
	const char *key = unqualified(new->signature.names[new->signature.own]);
	struct entry *first = g_hash_table_lookup(baseline->by_function, key);
	struct entry *entry;

	for (entry = first; entry; entry = entry->next) {
		if (same_names(&entry->signature, &new->signature)) {
			entry->sites = MAX(entry->sites, new->sites);
			return;
		}
	}
	entry = g_memdup2(new, sizeof(*new));
	entry->text = g_strdup(new->text);
	entry->index = baseline->entries->len;
	entry->next = first;
	g_ptr_array_add(baseline->entries, entry);
	g_hash_table_insert(baseline->by_function, (char *)key, entry);
}

bool baseline_add(struct baseline *baseline, const char *line, GError **error)
{
	g_autofree char *text = text_make_safe(line);
	struct entry entry = { .text = text };
	struct signature *signature = &entry.signature;
	g_auto(GStrv) names = NULL;

	if (!read_sites(text, &entry.sites))
		return fail(error,
			    "an entry's number is written \"(2 sites)\"");
	names = g_strsplit(read_kind(text, &signature->event) ?: "",
			   SIGNATURE_SEPARATOR, -1);
	signature->own = signature->event != EVENT_FAULT;
	signature->length = g_strv_length(names);
	if (signature->length <= signature->own ||
	    signature->length - signature->own >= SIGNATURE_NAMES)
		return fail(
			error,
			"an entry is \"%s at %sFUNCTION\", and up to two of \" < CALLER\"",
			event_names[signature->event],
			signature->own ? "CALLEE < " : "");
	for (unsigned int at = 0; at < signature->length; at++)
		signature->names[at] = g_intern_string(g_strstrip(names[at]));
	insert(baseline, &entry);
	return true;
}

/*
 * How well @entry fits, or 0 if it does not. Where a C++ function that is private
 * to its file was inlined, the debug information gives its name without its
 * namespace or class. That depends on the build, so it fits too, but less well.
 */
static unsigned int fit(const struct signature *entry,
			const struct signature *found)
{
	unsigned int score = entry->length * SIGNATURE_NAMES;

	if (entry->event != found->event || entry->length > found->length)
		return 0;
	for (unsigned int at = 0; at < entry->length; at++) {
		const char *wanted = entry->names[at], *name = found->names[at];

		if (wanted == name)
			score++;
		else if (!g_str_equal(wanted, unqualified(name)) &&
			 !g_str_equal(unqualified(wanted), name))
			return 0;
	}
	return score;
}

static const struct entry *find_entry(const struct baseline *baseline,
				      const struct signature *found)
{
	const struct entry *best = NULL;
	unsigned int most = 0;

	if (!found->length)
		return NULL;
	for (const struct entry *entry =
		     g_hash_table_lookup(baseline->by_function,
					 unqualified(found->names[found->own]));
	     entry; entry = entry->next) {
		unsigned int score = fit(&entry->signature, found);

		if (score > most) {
			most = score;
			best = entry;
		}
	}
	return best;
}

static void add_site(GHashTable **sites, uint64_t lines)
{
	if (!*sites)
		*sites = g_hash_table_new(NULL, NULL);
	g_hash_table_add(*sites, GSIZE_TO_POINTER(lines));
}

static guint count_sites(GHashTable *sites)
{
	return sites ? g_hash_table_size(sites) : 0;
}

static void match_sample(struct judge *judge, enum event event,
			 struct sample *sample, GArray *matches)
{
	struct signature found = signature_of(&judge->signer, event, sample);
	struct match match = { sample, find_entry(judge->baseline, &found) };
	struct tally *tally;
	uint64_t lines;

	if (!match.entry)
		return;
	tally = &judge->tallies[match.entry->index];
	lines = signature_lines(&found, match.entry->signature.length);
	add_site(&tally->seen, lines);
	if (sample->phase == PHASE_ALLOWED)
		return;
	add_site(&tally->counted, lines);
	g_array_append_val(matches, match);
}

/* Nothing tells which of an entry's sites is the new one, so all of them fail. */
static void judge_phase(struct judge *judge, enum phase phase)
{
	const struct forbidden forbidden = run_forbidden_by_context(judge->run);
	g_autoptr(GArray)
		matches = g_array_new(false, false, sizeof(struct match));

	for_each_process(process, judge->run)
		for (enum event event = 0; event < NR_EVENTS; event++)
			for_each_item(struct sample, sample,
				      process->samples[event])
				if (sample->phase == phase &&
				    forbidden.events[sample->context] &
					    EVENT_BIT(event))
					match_sample(judge, event, sample,
						     matches);
	for_each_item(const struct match, match, matches) {
		struct tally *tally = &judge->tallies[match->entry->index];

		if (count_sites(tally->counted) <= match->entry->sites)
			match->sample->phase = PHASE_ALLOWED;
		else if (phase == PHASE_CHECKED)
			tally->exceeded = true;
	}
}

static void note_exceeded(struct run *run, const struct entry *entry,
			  const struct tally *tally)
{
	if (tally->exceeded)
		run_note(
			run, NOTE_REMARK,
			"--allow: a site is new, as there are %u and not %u of \"%s\"",
			count_sites(tally->counted), entry->sites, entry->text);
}

static void note_stale(struct run *run, const struct entry *entry,
		       const struct tally *tally)
{
	guint seen = count_sites(tally->seen);

	if (!seen)
		run_note(run, NOTE_REMARK,
			 "--allow: stale entry: nothing matched \"%s\"",
			 entry->text);
	else if (seen < entry->sites && entry->sites != ANY_NUMBER)
		run_note(
			run, NOTE_REMARK,
			"--allow: stale entry: only %u of %u sites matched \"%s\"",
			seen, entry->sites, entry->text);
}

void baseline_apply(const struct baseline *baseline, struct run *run,
		    bool notes)
{
	const GPtrArray *entries = baseline->entries;
	struct judge judge = { .baseline = baseline, .run = run };

	if (!entries->len)
		return;
	judge.signer = signer_for(run);
	judge.tallies = g_new0(struct tally, entries->len);
	judge_phase(&judge, PHASE_ALLOWED);
	judge_phase(&judge, PHASE_CHECKED);
	judge_phase(&judge, PHASE_WARM_UP);
	for (guint at = 0; notes && at < entries->len; at++)
		note_exceeded(run, entries->pdata[at], &judge.tallies[at]);
	for (guint at = 0; at < entries->len; at++) {
		struct tally *tally = &judge.tallies[at];

		if (notes)
			note_stale(run, entries->pdata[at], tally);
		g_clear_pointer(&tally->seen, g_hash_table_unref);
		g_clear_pointer(&tally->counted, g_hash_table_unref);
	}
	g_free(judge.tallies);
	signer_clear(&judge.signer);
}
