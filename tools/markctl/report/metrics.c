// SPDX-License-Identifier: MIT
/* Metrics in Prometheus's text format, added up under a bounded set of labels. */
#include "report/metrics.h"

#include <inttypes.h>

#include "judge/verdict.h"
#include "report/cycles.h"

/* A label has this many values at most among its peers, and then OTHER. */
#define MAX_VALUES 32
#define OTHER "[other]"

#define NS_PER_SECOND UINT64_C(1000000000)

/* 1, 2 and 5 times each power of ten, from a microsecond to a second. */
#define NR_BOUNDS 19

enum type {
	COUNTER,
	GAUGE,
	GAUGE_OF_LEAST, /* where several add to it, it is the least of them */
	GAUGE_OF_MOST,
	HISTOGRAM,
};

/* Users' alerts depend on these names. Values in "_seconds" are stored in ns. */
#define FAMILIES(X)                                                            \
	X(CHECKED, "checked", GAUGE_OF_LEAST,                                  \
	  "1 if markctl is checking all that it was asked to, else 0.")        \
	X(FINDINGS, "findings_total", COUNTER,                                 \
	  "Events of a forbidden kind that no allow file accepts.")            \
	X(MISSES, "deadline_misses_total", COUNTER,                            \
	  "Cycles that took longer than their deadline.")                      \
	X(DEADLINE, "deadline_seconds", GAUGE_OF_LEAST,                        \
	  "How long a cycle may take.")                                        \
	X(DURATION, "cycle_duration_seconds", HISTOGRAM,                       \
	  "From when a thread was due until it waited again.")                 \
	X(WORST, "cycle_duration_max_seconds", GAUGE_OF_MOST,                  \
	  "The longest cycle so far.")                                         \
	X(LATENCY, "cycle_latency_seconds", HISTOGRAM,                         \
	  "From when a thread was due until it ran.")                          \
	X(HEAP_SIZE, "heap_size_bytes", GAUGE,                                 \
	  "The size of the pool that serves malloc().")                        \
	X(HEAP_LIMIT, "heap_limit_bytes", GAUGE,                               \
	  "The size of that pool, if it may not grow.")                        \
	X(HEAP_PEAK, "heap_peak_bytes", GAUGE,                                 \
	  "The most of that pool that has been in use.")                       \
	X(HEAP_FULL, "heap_refusals_total", COUNTER,                           \
	  "Requests that found that pool full.")                               \
	X(PINNED, "pinned_bytes", GAUGE, "Memory that the module has pinned.") \
	X(LATE_FAULTS, "late_faults_total", COUNTER,                           \
	  "Page faults that the module counted after a seal.")                 \
	X(POOL_SIZE, "pool_size_bytes", GAUGE,                                 \
	  "The size of a pool of the module's.")                               \
	X(POOL_PINNED, "pool_pinned_bytes", GAUGE,                             \
	  "How much of a pool of the module's is pinned.")

#define FAMILY_ENUM(id, name, type, help) FAMILY_##id,
enum family {
	FAMILIES(FAMILY_ENUM) NR_FAMILIES
};

#define FAMILY_ROW(id, name, type, help) { "markpool_" name, type, help },
static const struct {
	const char *name;
	enum type type;
	const char *help;
} families[NR_FAMILIES] = { FAMILIES(FAMILY_ROW) };

struct series {
	uint64_t value; /* of a histogram, the sum */
	uint64_t buckets[NR_BOUNDS + 1]; /* each counts only its own */
};

struct metrics {
	GTree *series[NR_FAMILIES]; /* by their labels, as text */
	/* From some labels and the name of the next, to the set of its values. */
	GHashTable *values;
};

static int compare_labels(const void *a, const void *b, void *unused)
{
	return strcmp(a, b);
}

struct metrics *metrics_new(void)
{
	struct metrics *metrics = g_new(struct metrics, 1);

	for (enum family family = 0; family < NR_FAMILIES; family++)
		metrics->series[family] =
			g_tree_new_full(compare_labels, NULL, g_free, g_free);
	metrics->values =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
				      (GDestroyNotify)g_hash_table_unref);
	return metrics;
}

void metrics_free(struct metrics *metrics)
{
	for (enum family family = 0; family < NR_FAMILIES; family++)
		g_tree_unref(metrics->series[family]);
	g_hash_table_unref(metrics->values);
	g_free(metrics);
}

/* @labels and one more, to be freed. A run's texts have no line feed to escape. */
static char *with_label(struct metrics *metrics, const char *labels,
			const char *name, const char *value)
{
	g_autofree char *start =
		g_strconcat(labels, *labels ? "," : "", name, NULL);
	GHashTable *values = g_hash_table_lookup(metrics->values, start);
	g_autoptr(GString) text = g_string_new(value);

	if (!values) {
		values = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
					       NULL);
		g_hash_table_insert(metrics->values, g_strdup(start), values);
	}
	if (g_hash_table_size(values) < MAX_VALUES)
		g_hash_table_add(values, g_strdup(text->str));
	if (!g_hash_table_contains(values, text->str))
		g_string_assign(text, OTHER);
	g_string_replace(text, "\\", "\\\\", 0);
	g_string_replace(text, "\"", "\\\"", 0);
	return g_strdup_printf("%s=\"%s\"", start, text->str);
}

static char *labels_of(struct metrics *metrics, const struct origin *origin)
{
	g_autofree char *unit = with_label(metrics, "", "unit", origin->unit);

	return with_label(metrics, unit, "program", origin->program);
}

static struct series *add(struct metrics *metrics, enum family family,
			  const char *labels, uint64_t value)
{
	struct series *series = g_tree_lookup(metrics->series[family], labels);

	if (!series) {
		series = g_new0(struct series, 1);
		series->value = value;
		g_tree_insert(metrics->series[family], g_strdup(labels),
			      series);
	} else if (families[family].type == GAUGE_OF_LEAST) {
		series->value = MIN(series->value, value);
	} else if (families[family].type == GAUGE_OF_MOST) {
		series->value = MAX(series->value, value);
	} else {
		series->value += value;
	}
	return series;
}

static uint64_t bound_ns(unsigned int index)
{
	uint64_t ns = (const uint64_t[]){ 1000, 2000, 5000 }[index % 3];

	for (; index >= 3; index -= 3)
		ns *= 10;
	return ns;
}

/* A bucket of the run's that straddles a bound counts as above that bound. */
static void add_histogram(struct metrics *metrics, enum family family,
			  const char *labels, const struct distribution *times)
{
	struct series *series = add(metrics, family, labels, times->total_ns);

	for_each_item(const struct bucket, bucket, times->buckets) {
		unsigned int at = 0;

		while (at < NR_BOUNDS && bucket->end_ns - 1 > bound_ns(at))
			at++;
		series->buckets[at] += bucket->count;
	}
}

static void add_loop(struct metrics *metrics, const char *process,
		     const struct loop *loop)
{
	g_autofree char *thread =
		with_label(metrics, process, "thread", loop->task.name);
	/* A scope's calls lie inside its thread's cycles. */
	g_autofree char *labels = with_label(metrics, thread, "cycle",
					     loop->scope ? "scope" : "loop");

	if (loop->deadline_ns) {
		add(metrics, FAMILY_MISSES, labels, loop->overruns);
		add(metrics, FAMILY_DEADLINE, labels, loop->deadline_ns);
	}
	add_histogram(metrics, FAMILY_DURATION, labels, &loop->length);
	add(metrics, FAMILY_WORST, labels, loop->length.worst_ns);
	if (loop_has_latency(loop))
		add_histogram(metrics, FAMILY_LATENCY, labels, &loop->latency);
}

static void add_heap(struct metrics *metrics, const char *labels,
		     const struct process *process, bool alive)
{
	if (process->bounded)
		add(metrics, FAMILY_HEAP_FULL, labels, process->full_count);
	if (!alive || !process->heap_bytes)
		return;
	add(metrics, FAMILY_HEAP_SIZE, labels, process->heap_bytes);
	add(metrics, FAMILY_HEAP_PEAK, labels, process->peak_bytes);
	if (process->bounded)
		add(metrics, FAMILY_HEAP_LIMIT, labels, process->heap_bytes);
}

static bool is_whole(const struct run *run)
{
	enum verdict verdict = run_verdict(run);

	return (verdict == VERDICT_CLEAN || verdict == VERDICT_LATE) &&
	       !run->notes[NOTE_DOUBT]->len;
}

void metrics_add_checked(struct metrics *metrics, const struct origin *origin,
			 const struct run *run, const struct process *process)
{
	g_autofree char *labels = labels_of(metrics, origin);
	unsigned int kinds = run_forbidden_anywhere(run);

	if (origin->alive)
		add(metrics, FAMILY_CHECKED, labels, is_whole(run));
	/* A counter starts at 0, or a rate would miss its first finding. */
	for (enum event event = 0; event < NR_EVENTS; event++) {
		g_autofree char *kind =
			with_label(metrics, labels, "kind", event_names[event]);

		if (kinds & EVENT_BIT(event))
			add(metrics, FAMILY_FINDINGS, kind,
			    verdict_count(run, process, event));
	}
	add_heap(metrics, labels, process, origin->alive);
	for_each_loop(loop, run)
		if (process_has_loop(run, process, loop))
			add_loop(metrics, labels, loop);
}

void metrics_add_module(struct metrics *metrics, const struct origin *origin,
			const struct process *process, uint64_t late_faults)
{
	g_autofree char *labels = labels_of(metrics, origin);

	add(metrics, FAMILY_PINNED, labels, process->pinned_bytes);
	add(metrics, FAMILY_LATE_FAULTS, labels, late_faults);
	for_each_item(const struct pool, pool, process->pools) {
		g_autofree char *named =
			with_label(metrics, labels, "pool", pool->name);

		add(metrics, FAMILY_POOL_SIZE, named, pool->size);
		add(metrics, FAMILY_POOL_PINNED, named, pool->pinned_bytes);
	}
}

static void print_value(FILE *out, enum family family, uint64_t value)
{
	if (g_str_has_suffix(families[family].name, "_seconds"))
		fprintf(out, "%" PRIu64 ".%09" PRIu64 "\n",
			value / NS_PER_SECOND, value % NS_PER_SECOND);
	else
		fprintf(out, "%" PRIu64 "\n", value);
}

static void print_histogram(FILE *out, enum family family, const char *labels,
			    const struct series *series)
{
	const char *name = families[family].name;
	uint64_t count = 0;

	for (unsigned int at = 0; at <= NR_BOUNDS; at++) {
		char bound[G_ASCII_DTOSTR_BUF_SIZE] = "+Inf";

		if (at < NR_BOUNDS)
			g_ascii_formatd(bound, sizeof(bound), "%g",
					(double)bound_ns(at) / 1e9);
		count += series->buckets[at];
		fprintf(out, "%s_bucket{%s,le=\"%s\"} %" PRIu64 "\n", name,
			labels, bound, count);
	}
	fprintf(out, "%s_sum{%s} ", name, labels);
	print_value(out, family, series->value);
	fprintf(out, "%s_count{%s} %" PRIu64 "\n", name, labels, count);
}

void metrics_print(const struct metrics *metrics, FILE *out)
{
	for (enum family family = 0; family < NR_FAMILIES; family++) {
		GTreeNode *node = g_tree_node_first(metrics->series[family]);
		const char *name = families[family].name;
		enum type type = families[family].type;

		if (node)
			fprintf(out, "# HELP %s %s\n# TYPE %s %s\n", name,
				families[family].help, name,
				type == COUNTER	  ? "counter" :
				type == HISTOGRAM ? "histogram" :
						    "gauge");
		for (; node; node = g_tree_node_next(node)) {
			const struct series *series = g_tree_node_value(node);
			const char *labels = g_tree_node_key(node);

			if (type == HISTOGRAM) {
				print_histogram(out, family, labels, series);
				continue;
			}
			fprintf(out, "%s{%s} ", name, labels);
			print_value(out, family, series->value);
		}
	}
}
