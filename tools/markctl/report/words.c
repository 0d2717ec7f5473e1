// SPDX-License-Identifier: MIT
/* Sites, stacks and rates in words, for the summary and for `show`. */
#include "report/words.h"

#include <mark/units.h>
#include <unistd.h>

#include "symbols/frame.h"

#define INDENT "      "
#define THREADS_SHOWN 3
#define CALLERS_SHOWN 3

struct printer printer_for(const struct run *run, FILE *out)
{
	const char *no_colour = g_getenv("NO_COLOR");
	bool colour = isatty(fileno(out)) && !(no_colour && *no_colour) &&
		      g_strcmp0(g_getenv("TERM"), "dumb");

	return (struct printer){ out, run, colour };
}

const struct printer *capture_start(struct capture *capture,
				    const struct run *run)
{
	capture->printer = (struct printer){
		open_memstream(&capture->text, &capture->length), run, false
	};
	if (!capture->printer.out)
		g_error("out of memory");
	return &capture->printer;
}

char *capture_end(struct capture *capture)
{
	fclose(capture->printer.out);
	return capture->text;
}

void print_styled(const struct printer *printer, enum style style,
		  const char *text)
{
	if (printer->colour)
		fprintf(printer->out, "\033[1;%dm%s\033[0m", style, text);
	else
		fputs(text, printer->out);
}

void print_amount(const struct printer *printer, uint64_t count,
		  enum event event, enum action action)
{
	static const char *const heap_calls[NR_ACTIONS] = {
		[ACTION_DEFAULT] = "allocation",
		[ACTION_FREE] = "free",
		[ACTION_REFUSED] = "refused allocation",
	};
	const char *noun = event == EVENT_ALLOC ? heap_calls[action] :
						  event_nouns[event];

	fputs(text_amount(count, noun).text, printer->out);
}

void print_dropped_findings(const struct printer *printer, enum event event)
{
	fputs("dropped, as the record was full: ", printer->out);
	print_amount(printer, run_dropped(printer->run, event), event,
		     ACTION_DEFAULT);
}

void print_more(FILE *out, guint count, guint shown, const char *advice)
{
	if (count > shown)
		fprintf(out, "  and %s more%s\n",
			text_count(count - shown).text, advice);
}

void print_place(const struct printer *printer, uint32_t stack)
{
	const struct run *run = printer->run;
	g_autofree char *function = NULL;
	g_autofree char *position = NULL;
	const struct frame *frame;

	if (!stack) {
		fputs("(no stack)", printer->out);
		return;
	}
	frame = run_frame(run, stack_own_part(run, stack));
	function = frame_brief(frame);
	position = frame_position(frame);
	print_styled(printer, STYLE_STRONG, position ?: function);
	if (position)
		fprintf(printer->out, " in %s", function);
}

char *place_text(const struct run *run, uint32_t stack)
{
	struct capture capture;

	print_place(capture_start(&capture, run), stack);
	return capture_end(&capture);
}

const char *run_title(const struct run *run)
{
	const struct process *first = run_first_process(run);

	return run->command ?: (first ? first->name : NULL) ?: "markpool";
}

void print_process(const struct printer *printer, const struct process *process)
{
	fprintf(printer->out, "%s (%u)", process->name ?: "process",
		process->pid);
}

/* Without the module, a scope's faults are known only by their number. */
static bool is_counted(const struct site *site)
{
	return site->event == EVENT_FAULT && !site->sum.mapping &&
	       site->sum.context == CONTEXT_SCOPE;
}

void print_site_line(const struct printer *printer, const struct site *site)
{
	print_place(printer, site->sum.stack);
	fputs(": ", printer->out);
	print_amount(printer, site->sum.count, site->event, site->sum.action);
	if (site->sum.bytes)
		fprintf(printer->out, " (%s)",
			mark_format_size(site->sum.bytes).text);
	if (site->sum.mapping)
		fprintf(printer->out, " in %s", site->sum.mapping);
	if (is_counted(site) && site->sum.stack)
		fputs(", somewhere in that scope", printer->out);
	if (site->sum.call)
		fprintf(printer->out, " (%s)", site->sum.call);
	if (site->sum.total_ns)
		fprintf(printer->out, ", %s in all, longest %s",
			text_time(site->sum.total_ns).text,
			text_time(site->sum.longest_ns).text);
}

void print_thread(FILE *out, uint32_t tid, const struct thread *thread)
{
	if (tid || !thread)
		fprintf(out, "%u", tid);
	if (!thread)
		return;
	if (thread->name)
		fprintf(out, "%s\"%s\"", tid ? " " : "", thread->name);
	if (thread->priority && !g_strcmp0(thread->policy, "SCHED_OTHER"))
		fprintf(out, " (asked for priority %u)", thread->priority);
	else if (thread->policy && thread->priority)
		fprintf(out, " (%s %u)", thread->policy, thread->priority);
	else if (thread->policy)
		fprintf(out, " (%s)", thread->policy);
}

/* Starts an item of a line: the first opens the line, and the rest follow on. */
static void start_item(FILE *out, bool *started)
{
	fputs(*started ? ", " : INDENT, out);
	*started = true;
}

static void print_circumstances(const struct printer *printer,
				const struct site *site)
{
	const GArray *threads = site->threads;
	FILE *out = printer->out;
	bool started = false;

	if (site->sum.first_ns) {
		start_item(out, &started);
		fprintf(out, "first at %s", text_time(site->sum.first_ns).text);
	}
	for (guint i = 0; i < MIN(threads->len, THREADS_SHOWN); i++) {
		const struct sample *sample =
			&g_array_index(threads, struct sample, i);

		start_item(out, &started);
		if (!i)
			fprintf(out, "thread%s ", text_plural(threads->len));
		print_thread(out, sample->tid,
			     sample_thread(site->process, sample));
	}
	if (threads->len > THREADS_SHOWN)
		fprintf(out, " and %u more", threads->len - THREADS_SHOWN);
	if (printer->run->processes->len > 1) {
		start_item(out, &started);
		fputs("in ", out);
		print_process(printer, site->process);
	}
	if (site->other_processes)
		fprintf(out, " and %s more process%s",
			text_count(site->other_processes).text,
			site->other_processes > 1 ? "es" : "");
	if (started)
		fputc('\n', out);
}

static void print_function(const struct printer *printer, const char *before,
			   uint32_t stack)
{
	g_autofree char *function = frame_brief(run_frame(printer->run, stack));

	fprintf(printer->out, "%s%s", before, function);
}

/* Whether print_site_line() has already named the function that was called. */
static bool says_callee(const struct run *run, const struct site *site)
{
	uint32_t callee = stack_callee(
		run, stack_own_part(run, site->sum.stack), site->sum.stack);

	return callee && site->sum.call &&
	       run_frame(run, callee)->function == site->sum.call;
}

void print_site_short(const struct printer *printer, const struct site *site)
{
	const struct run *run = printer->run;
	uint32_t stack = stack_of_interest(run, site->sum.stack, site->event);
	uint32_t callee =
		stack_callee(run, stack_own_part(run, site->sum.stack), stack);

	print_site_line(printer, site);
	if (callee && !says_callee(run, site))
		print_function(printer, ", in ", callee);
}

/* Prints the first and the last of the calls that lead from @own to @last. */
static void print_callees(const struct printer *printer, uint32_t own,
			  uint32_t last)
{
	uint32_t first = stack_callee(printer->run, own, last);

	if (!first)
		return;
	print_function(printer, INDENT "calls ", first);
	if (last != first)
		print_function(printer,
			       run_caller(printer->run, last) == first ?
				       " > " :
				       " > ... > ",
			       last);
	fputc('\n', printer->out);
}

/* Leaves out the runtime's frames, which are the same under every thread. */
void print_callers(const struct printer *printer, int indent, uint32_t whole)
{
	const struct run *run = printer->run;
	uint32_t own = stack_own_part(run, whole);
	unsigned int shown = 0;

	for (uint32_t stack = run_caller(run, own); run_caller(run, stack);
	     stack = run_caller(run, stack)) {
		const struct frame *frame = run_frame(run, stack);
		g_autofree char *position = NULL;

		if (frame_owner(frame) <= OWNER_RUNTIME)
			continue;
		if (shown == CALLERS_SHOWN) {
			fputs(" < ...", printer->out);
			break;
		}
		fprintf(printer->out, "%*s", shown ? 0 : indent, "");
		print_function(printer, shown++ ? " < " : "from  ", stack);
		position = frame_position(frame);
		if (frame->file)
			fprintf(printer->out, " (%s)", position);
	}
	if (run_caller(run, own) && stack_is_cut(run, whole)) {
		fprintf(printer->out, "%*s%s" FRAME_CUT, shown ? 0 : indent, "",
			shown ? " < " : "from  ");
		shown++;
	}
	if (shown)
		fputc('\n', printer->out);
}

static const char *lock_cure(const char *call)
{
	if (g_str_has_prefix(call, "pthread_mutex") ||
	    g_str_has_prefix(call, "pthread_cond"))
		return "use a mutex that inherits priority: PTHREAD_PRIO_INHERIT, not std::mutex";
	return "this lock cannot inherit priority: use a PTHREAD_PRIO_INHERIT mutex";
}

/* For a lock that real-time code shares, says who else takes it, and the cure. */
static void print_sharing(const struct printer *printer,
			  const struct site *site)
{
	const struct sample other = { .role = site->sum.other_role };
	const struct thread *thread = sample_thread(site->process, &other);
	FILE *out = printer->out;

	if (site->event != EVENT_LOCK || site->sum.context != CONTEXT_REALTIME)
		return;
	if (other.role) {
		fputs(INDENT "also taken at ", out);
		print_place(printer, site->sum.other_stack);
		fputs(", by thread ", out);
		print_thread(out, thread->tid, thread);
		fputc('\n', out);
	}
	fprintf(out, INDENT "cure: %s; or share the data without a lock\n",
		lock_cure(site->sum.call ?: ""));
}

static void print_site_head(const struct printer *printer,
			    const struct site *site)
{
	fputs("  ", printer->out);
	print_site_line(printer, site);
	fputc('\n', printer->out);
	print_circumstances(printer, site);
}

void print_site_brief(const struct printer *printer, const struct site *site)
{
	uint32_t own = stack_own_part(printer->run, site->sum.stack);

	print_site_head(printer, site);
	if (!says_callee(printer->run, site) && !is_counted(site))
		print_callees(printer, own,
			      stack_of_interest(printer->run, site->sum.stack,
						site->event));
	print_callers(printer, sizeof(INDENT) - 1, site->sum.stack);
	print_sharing(printer, site);
}

void print_stack(const struct printer *printer, int indent, uint32_t whole,
		 uint32_t first)
{
	const struct run *run = printer->run;
	uint32_t own = stack_own_part(run, whole);

	for (uint32_t stack = first; stack; stack = run_caller(run, stack)) {
		const struct frame *frame = run_frame(run, stack);
		g_autofree char *position = frame_position(frame);

		fprintf(printer->out, "%*s", indent, "");
		print_function(printer, stack == own ? "> " : "  ", stack);
		fprintf(printer->out, "%s%s%s\n", position ? "  " : "",
			position ?: "", frame->inlined ? " (inlined)" : "");
	}
}

void print_site_whole(const struct printer *printer, const struct site *site)
{
	print_site_head(printer, site);
	print_stack(printer, sizeof(INDENT) - 1, site->sum.stack,
		    stack_of_interest(printer->run, site->sum.stack,
				      site->event));
	print_sharing(printer, site);
}

static void print_cut_samples(const struct printer *printer)
{
	uint64_t count = 0;

	for_each_process(process, printer->run)
		for_each_item(const struct sample, sample,
			      process->samples[EVENT_CPU])
			if (stack_is_cut(printer->run, sample->stack))
				count += sample->count;
	if (count)
		fprintf(printer->out, "  the stack was cut short in %s\n",
			text_amount(count, "sample").text);
}

void print_rates(const struct printer *printer)
{
	FILE *out = printer->out;

	for_each_process(process, printer->run) {
		if (!process->hz)
			continue;
		fputs("  ", out);
		print_process(printer, process);
		fputs(": ", out);
		print_amount(printer, process_count(process, EVENT_CPU),
			     EVENT_CPU, ACTION_DEFAULT);
		fprintf(out,
			" in %s of CPU time, %.0f Hz of %u asked, %s dropped\n",
			text_time(process->cpu_ns).text, process_rate(process),
			process->hz,
			text_count(process->dropped[EVENT_CPU]).text);
	}
	print_cut_samples(printer);
}

char *totals_text(const struct run *run, enum event event)
{
	uint64_t count = 0, cpu_ns = 0, dropped = run_dropped(run, event);
	struct short_text rate = {};

	for_each_process(process, run) {
		count += process_count(process, event);
		cpu_ns += process->cpu_ns;
	}
	if (event == EVENT_CPU && cpu_ns)
		rate = text_format(" at %.0f Hz",
				   1e9 * (double)(count + dropped) /
					   (double)cpu_ns);
	return g_strdup_printf("%s%s, %s dropped",
			       text_amount(count, event_nouns[event]).text,
			       rate.text, text_count(dropped).text);
}
