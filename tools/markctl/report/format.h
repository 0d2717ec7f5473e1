/* SPDX-License-Identifier: MIT */
/* The outputs of `markctl show`. The caller checks the stream for errors. */
#ifndef MARKCTL_REPORT_FORMAT_H
#define MARKCTL_REPORT_FORMAT_H

#include <stdio.h>

#include "report/source_tree.h"

struct request {
	const struct run *run;
	enum event event;
	/* Without --event, text and JSON cover the whole run, and @event is a guess. */
	bool event_chosen;
	unsigned int top; /* the most functions or sites in text and HTML */
	bool cycles; /* --event cycle: the loops alone, and @event is a guess */
	const struct source_tree *source; /* for JUnit and SARIF */
};

void format_text(const struct request *request, FILE *out);
void format_json(const struct request *request, FILE *out);
void format_folded(const struct request *request, FILE *out);
void format_pprof(const struct request *request, FILE *out);
void format_svg(const struct request *request, FILE *out);
void format_trace(const struct request *request, FILE *out);
void format_html(const struct request *request, FILE *out);
void format_junit(const struct request *request, FILE *out);
void format_sarif(const struct request *request, FILE *out);
void format_allow(const struct request *request, FILE *out);

#endif /* MARKCTL_REPORT_FORMAT_H */
