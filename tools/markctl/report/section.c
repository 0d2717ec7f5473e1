// SPDX-License-Identifier: MIT
/* What the sections of the summary share: their headings, totals and asides. */
#include "report/section.h"

void start_line(struct summary *summary)
{
	if (summary->heading)
		fprintf(summary->out, "\n%s:\n", summary->heading);
	summary->heading = NULL;
	fputs("  ", summary->out);
}

/* Live blocks, and sleeps that fail nothing, get lines of their own and no total. */
static bool is_aside(const struct summary *summary, const struct site *site)
{
	return site->event == EVENT_HELD ||
	       (site->event == EVENT_BLOCK && !is_finding(summary, site) &&
		(site->sum.phase == PHASE_CHECKED ||
		 site->sum.phase >= PHASE_CYCLE ||
		 site->sum.context == CONTEXT_ORDINARY));
}

struct totals add_up(const struct summary *summary, enum phase phase,
		     bool findings)
{
	unsigned int anywhere = run_forbidden_anywhere(summary->run);
	unsigned int dropped = findings ? anywhere : ~anywhere & LATE_EVENTS;
	struct totals totals = {};

	for_each_item(const struct site, site, summary->sites) {
		if (site->sum.phase != phase || is_aside(summary, site) ||
		    is_finding(summary, site) != findings)
			continue;
		totals.counts[site->event][site->sum.action == ACTION_FREE] +=
			site->sum.count;
		if (!totals.worst && site->sum.stack)
			totals.worst = site;
	}
	for (enum event event = 0; event < NR_EVENTS; event++) {
		uint64_t *counts = totals.counts[event];

		if (phase == PHASE_CHECKED && dropped & EVENT_BIT(event))
			counts[0] += run_dropped(summary->run, event);
		totals.kinds += (counts[0] > 0) + (counts[1] > 0);
		totals.events |= counts[0] || counts[1] ? EVENT_BIT(event) : 0;
	}
	return totals;
}

void print_totals(const struct summary *summary, const struct totals *totals)
{
	unsigned int left = totals->kinds;

	for (int at = 0; at < 2 * NR_EVENTS; at++) {
		if (!totals->counts[at / 2][at % 2])
			continue;
		print_amount(&summary->printer, totals->counts[at / 2][at % 2],
			     at / 2, at % 2 ? ACTION_FREE : ACTION_DEFAULT);
		if (--left)
			fputs(left > 1 ? ", " : " and ", summary->out);
	}
}

void print_asides(struct summary *summary, const struct process *process,
		  enum event event, const char *lead)
{
	guint count = 0;

	for_each_item(const struct site, site, summary->sites) {
		if (site->event != event || !is_aside(summary, site) ||
		    (site->sum.phase != PHASE_CHECKED &&
		     site->sum.phase < PHASE_CYCLE) ||
		    (process && site->process != process) ||
		    count++ >= ASIDES_SHOWN)
			continue;
		start_line(summary);
		fputs(lead, summary->out);
		print_site_short(&summary->printer, site);
		fputc('\n', summary->out);
	}
	print_more(summary->out, count, ASIDES_SHOWN, "");
}
