// SPDX-License-Identifier: MIT
/* Text: the summary, the functions of a profile, an event's sites, or cycles. */
#include "report/cycles.h"
#include "report/histogram.h"
#include "report/format.h"
#include "report/summary.h"

#define CALLERS_SHOWN 3

static void print_profile(const struct printer *printer, unsigned int top)
{
	fputs("Profile:\n", printer->out);
	print_rates(printer);
	fputc('\n', printer->out);
	histogram_print(printer->run, printer->out, top, CALLERS_SHOWN);
}

static void print_sites(const struct printer *printer, enum event event,
			unsigned int top)
{
	g_autoptr(GArray) sites =
		sites_new(printer->run, EVENT_BIT(event), BY_WHOLE_STACK);
	enum phase phase = PHASE_CHECKED;
	FILE *out = printer->out;

	fprintf(out, "Sites of %ss: %s, with %s dropped\n", event_nouns[event],
		text_count(sites->len).text,
		text_count(run_dropped(printer->run, event)).text);
	for (guint i = 0; i < MIN(sites->len, top) && !ferror(out); i++) {
		const struct site *site = &g_array_index(sites, struct site, i);

		if (site->sum.phase != phase)
			fprintf(out, "\nDid not fail the run (%s):\n",
				phase_names[site->sum.phase]);
		phase = site->sum.phase;
		fputc('\n', out);
		print_site_whole(printer, site);
	}
	if (sites->len > top)
		fputc('\n', out);
	print_more(out, sites->len, top, "; --top 0 lists all");
}

void format_text(const struct request *request, FILE *out)
{
	const struct run *run = request->run;
	struct printer printer = printer_for(run, out);

	if (request->cycles) {
		print_kept_cycles(&printer, request->top);
		return;
	}
	if (!request->event_chosen && !run->profile_only) {
		summary_print_checks(run, out);
		if (request->event != EVENT_CPU)
			return;
		fputc('\n', out);
	}
	if (request->event == EVENT_CPU)
		print_profile(&printer, request->top);
	else
		print_sites(&printer, request->event, request->top);
}
