// SPDX-License-Identifier: MIT
/* Loops and their overruns, in text. */
#include "report/cycles.h"

#include "report/explain.h"
#include "report/hot_spots.h"
#include "report/spans.h"

#define INDENT 6
#define OVERRUNS_IN_DETAIL 5
#define OVERRUNS_SHOWN 12
#define LOOPS_SHOWN 4
#define PARTS_SHOWN 5

void print_loop_place(const struct printer *printer, const struct loop *loop)
{
	if (loop->scope)
		fputs("in a scope", printer->out);
	else
		fprintf(printer->out, "waits%s%s", loop->call ? " in " : "",
			loop->call ?: "");
	print_at(printer, "", loop->stack);
}

void print_loop_terms(FILE *out, const struct loop *loop)
{
	fprintf(out, "%s %s%s", text_count(loop->cycles).text, cycle_noun(loop),
		text_plural(loop->cycles));
	if (loop->period_ns)
		fprintf(out, ", period %s", exact_time(loop->period_ns).text);
	if (!loop->deadline_ns)
		fputs(", no deadline", out);
	else if (!loop->overruns)
		fprintf(out, ", deadline %s, always met",
			exact_time(loop->deadline_ns).text);
	else
		fprintf(out, ", deadline %s, %s overrun%s",
			exact_time(loop->deadline_ns).text,
			text_count(loop->overruns).text,
			text_plural(loop->overruns));
}

const char *deadline_advice(const struct run *run, const struct loop *loop)
{
	if (loop->overruns < loop->cycles || run->loops->len == 1 ||
	    strchr(run->deadline ?: "", '='))
		return NULL;
	return "if this thread has no such deadline, name those that do: --deadline THREAD=TIME";
}

GStrv loop_caveats(const struct loop *loop)
{
	g_autoptr(GStrvBuilder) caveats = g_strv_builder_new();
	g_autofree char *merged = g_strdup_printf(
		"%s cycle%s took over a period, and may have merged with later ones that had no sleep between",
		text_count(loop->merged).text, text_plural(loop->merged));

	if (loop->merged)
		g_strv_builder_add(caveats, merged);
	if (!loop->by_module)
		g_strv_builder_add(
			caveats,
			"timed without the module, which would add who preempted it, who held its locks, interrupts, throttling and where it computed");
	return g_strv_builder_end(caveats);
}

void print_occasion(FILE *out, const struct cycle *cycle)
{
	if (cycle->overruns > 1)
		fprintf(out, "%s overruns; the worst",
			text_count(cycle->overruns).text);
	else
		fputs(cycle->overruns ? "1 overrun; it" : "it", out);
	fprintf(out, " began at %s and took %s", wall_time(cycle->wall_ns).text,
		exact_time(cycle->length_ns).text);
	if (cycle->periods > 1)
		fprintf(out, " (%s periods)", text_count(cycle->periods).text);
	if (cycle->unfinished)
		fputs(", until the run ended", out);
}

/* Prints the parts of one cycle, in columns. */
struct lister {
	const struct printer *printer;
	const struct span *end;
	const struct span
		*chief; /* of depth 0: the brief form has its callers */
	int width; /* of a time */
	bool whole;
};

static void list_stacks(const struct lister *lister, const struct span *part,
			int indent)
{
	const struct printer *printer = lister->printer;
	g_autofree char *other = task_name(&part->other);

	if (!lister->whole) {
		if (part == lister->chief)
			print_callers(printer, indent, part->stack);
		return;
	}
	print_stack(printer, indent, part->stack, part->stack);
	if (!part->other_stack)
		return;
	fprintf(printer->out, "%*sand %s, as it ended the wait:\n", indent, "",
		other);
	print_stack(printer, indent, part->other_stack, part->other_stack);
}

static unsigned int count_siblings(const struct span *first,
				   const struct span *end)
{
	unsigned int count = 0;

	for (const struct span *at = first;
	     at < end && at->depth >= first->depth; at++)
		count += at->depth == first->depth;
	return count;
}

/* Lists @first and its siblings. Each part is one deeper than its parent. */
static void list_parts(const struct lister *lister, const struct span *first,
		       int indent)
{
	const int inner = indent + lister->width + 2;
	const bool folds = !lister->whole &&
			   count_siblings(first, lister->end) > PARTS_SHOWN + 1;
	FILE *out = lister->printer->out;
	uint64_t rest_ns = 0;
	unsigned int shown = 0, rest = 0;

	for (const struct span *part = first;
	     part < lister->end && part->depth >= first->depth; part++) {
		if (part->depth > first->depth)
			continue;
		if (shown++ >= PARTS_SHOWN && folds && part != lister->chief) {
			rest_ns += part->ns;
			rest++;
			continue;
		}
		fprintf(out, "%*s  ", inner - 2, exact_time(part->ns).text);
		print_span(lister->printer, part);
		fputc('\n', out);
		list_stacks(lister, part, inner);
		if (part + 1 == lister->end || part[1].depth <= part->depth)
			continue;
		fprintf(out, "%*smeanwhile ", inner, "");
		print_task(out, &part[1].task, true);
		fputs(" was:\n", out);
		list_parts(lister, part + 1, inner);
	}
	if (rest)
		fprintf(out, "%*s  in %u shorter part%s\n", inner - 2,
			exact_time(rest_ns).text, rest, text_plural(rest));
}

static void print_hot_spots(const struct printer *printer,
			    const struct loop *loop, const struct cycle *cycle)
{
	struct comparison all = compare_hot_spots(printer->run, loop, cycle);
	g_autoptr(GArray) rows = all.rows;
	g_autofree char *remark = hot_remark(printer->run, loop, &all);
	FILE *out = printer->out;

	if (all.samples[SIDE_OVERRUNS]) {
		fprintf(out, "%*soverruns  usually  computing at\n", INDENT,
			"");
		for_each_item(const struct hot_row, row, rows) {
			g_autofree char *place =
				hot_place(printer->run, row->stack);

			fprintf(out, "%*s%8s %8s  %s\n", INDENT, "",
				hot_share(&all, row, SIDE_OVERRUNS).text,
				hot_share(&all, row, SIDE_USUAL).text, place);
		}
	}
	fprintf(out, "%*s%s\n", INDENT, "", remark);
}

void print_cycle(const struct printer *printer, const struct loop *loop,
		 const struct cycle *cycle, bool whole)
{
	const struct span *parts = (const struct span *)cycle->parts->data;
	struct lister lister = {
		.printer = printer,
		.chief = chief_part(cycle),
		.width = MAX((int)strlen(exact_time(cycle->length_ns).text), 6),
		.whole = whole,
	};
	FILE *out = printer->out;

	fputs("\n  ", out);
	print_explanation(printer, cycle);
	fprintf(out, "\n%*s", INDENT, "");
	print_occasion(out, cycle);
	fputs(lister.chief ? ":\n" : "\n", out);
	if (lister.chief) {
		lister.end = parts + cycle->parts->len;
		list_parts(&lister, parts, INDENT);
	}
	if (overran_by_computing(cycle))
		print_hot_spots(printer, loop, cycle);
	if (cycle->overruns > 1)
		fprintf(out, "%*sthe first was at %s, and the last at %s\n",
			INDENT, "", wall_time(cycle->first_wall_ns).text,
			wall_time(cycle->last_wall_ns).text);
}

static void print_missing(const struct printer *printer,
			  const struct loop *loop)
{
	const char *advice = deadline_advice(printer->run, loop);
	FILE *out = printer->out;

	fputc('\n', out);
	print_task(out, &loop->task, true);
	fprintf(out, " missed its deadline of %s in %s of %s %s%s:\n",
		exact_time(loop->deadline_ns).text,
		text_count(loop->overruns).text, text_count(loop->cycles).text,
		cycle_noun(loop), text_plural(loop->cycles));
	if (advice)
		fprintf(out, "  (%s)\n", advice);
}

void print_overruns(const struct printer *printer)
{
	FILE *out = printer->out;
	guint count = 0;

	for_each_loop(loop, printer->run) {
		if (loop->overruns && count < OVERRUNS_SHOWN)
			print_missing(printer, loop);
		for_each_item(const struct cycle, cycle, loop->kept) {
			if (!cycle->overruns || count++ >= OVERRUNS_SHOWN)
				continue;
			if (count <= OVERRUNS_IN_DETAIL) {
				print_cycle(printer, loop, cycle, false);
				continue;
			}
			fputs("\n  ", out);
			print_explanation(printer, cycle);
			fprintf(out, "\n%*s", INDENT, "");
			print_occasion(out, cycle);
			fputc('\n', out);
		}
	}
	if (count > OVERRUNS_SHOWN)
		fprintf(out,
			"\n  and %u more causes; 'markctl show --event cycle' lists all of a run saved with -o\n",
			count - OVERRUNS_SHOWN);
}

static void print_distribution(FILE *out, const char *name,
			       const struct distribution *times)
{
	fprintf(out, "%*s%-7s %11s %11s %11s\n", INDENT, "", name,
		exact_time(times->median_ns).text,
		exact_time(times->p999_ns).text,
		exact_time(times->worst_ns).text);
}

static void print_loop(const struct printer *printer, const struct loop *loop)
{
	g_auto(GStrv) caveats = loop_caveats(loop);
	FILE *out = printer->out;

	fputs("  ", out);
	print_task(out, &loop->task, true);
	if (printer->run->processes->len > 1)
		fprintf(out, " of process %u", loop->pid);
	fputc(' ', out);
	print_loop_place(printer, loop);
	fprintf(out, "\n%*s", INDENT, "");
	print_loop_terms(out, loop);
	fprintf(out, "\n%*s%19s %11s %11s\n", INDENT, "", "median", "99.9%",
		"worst");
	if (loop_has_latency(loop))
		print_distribution(out, "latency", &loop->latency);
	print_distribution(out, "length", &loop->length);
	for (char **caveat = caveats; *caveat; caveat++)
		fprintf(out, "%*s%s\n", INDENT, "", *caveat);
}

static void print_longest(const struct printer *printer,
			  const struct cycle *cycle)
{
	const struct span *chief = chief_part(cycle);
	FILE *out = printer->out;

	fprintf(out, "%*sthe longest began at %s and took %s", INDENT, "",
		wall_time(cycle->wall_ns).text,
		exact_time(cycle->length_ns).text);
	if (chief) {
		fprintf(out, ", %s of it ", exact_time(chief->ns).text);
		print_span(printer, chief);
	}
	fputc('\n', out);
}

void print_loops(const struct printer *printer)
{
	const GPtrArray *loops = printer->run->loops;

	if (loops->len)
		fputs("\nLoops:\n", printer->out);
	for (guint i = 0; i < MIN(loops->len, LOOPS_SHOWN); i++) {
		const struct loop *loop = loops->pdata[i];

		print_loop(printer, loop);
		if (!loop->overruns && loop->kept->len)
			print_longest(printer, &g_array_index(loop->kept,
							      struct cycle, 0));
	}
	if (loops->len > LOOPS_SHOWN)
		fprintf(printer->out,
			"  and %u more; 'markctl show --event cycle' lists all of a run saved with -o\n",
			loops->len - LOOPS_SHOWN);
}

void print_kept_cycles(const struct printer *printer, unsigned int top)
{
	FILE *out = printer->out;

	fprintf(out, "Loops: %s, with %s missed deadline%s\n",
		text_count(printer->run->loops->len).text,
		text_count(run_overruns(printer->run)).text,
		text_plural(run_overruns(printer->run)));
	for_each_loop(loop, printer->run) {
		fputc('\n', out);
		print_loop(printer, loop);
		for (guint i = 0; i < MIN(loop->kept->len, top); i++)
			print_cycle(printer, loop,
				    &g_array_index(loop->kept, struct cycle, i),
				    true);
		if (loop->kept->len > top)
			fprintf(out, "\n  and %u more; --top 0 lists all\n",
				loop->kept->len - top);
	}
}
