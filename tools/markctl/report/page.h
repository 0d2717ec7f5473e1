/* SPDX-License-Identifier: MIT */
/* The pieces of the HTML report. page.css has the classes that they use. */
#ifndef MARKCTL_REPORT_PAGE_H
#define MARKCTL_REPORT_PAGE_H

#include "report/words.h"

/* Defines the string @name, which holds @file. build.mk lists each such file too. */
#define EMBED(name, file)                                                \
	__asm__(".pushsection .rodata\n" #name                           \
		": .incbin \"tools/markctl/report/" file "\"\n.byte 0\n" \
		".popsection");                                          \
	extern const char name[] __attribute__((visibility("hidden")))

/* In markup.c. Prints @format as it is, and escapes each of its arguments. */
G_GNUC_PRINTF(2, 3) void markup(FILE *out, const char *format, ...);

/* Ends @capture, and prints what it holds in an element of the class @style. */
void markup_captured(FILE *out, const char *style, struct capture *capture);

/* The frames of @first, which is @whole or a caller of it, under @heading. */
void markup_stack(const struct printer *page, const char *heading,
		  uint32_t whole, uint32_t first);

/* In page_charts.c. */
void page_histogram(FILE *out, const char *title,
		    const struct distribution *times, uint64_t deadline_ns);
void page_timeline(const struct printer *page, const struct loop *loop,
		   const struct cycle *cycle);

/* In page_cycles.c: a card for each kept overrun, and one for each loop. */
void page_overruns(const struct printer *page);
void page_loops(const struct printer *page);

#endif /* MARKCTL_REPORT_PAGE_H */
