/* SPDX-License-Identifier: MIT */
/* Takes page faults and interrupts out of the spans that they fell in. */
#ifndef MARKCTL_CYCLES_OVERLAY_H
#define MARKCTL_CYCLES_OVERLAY_H

#include "cycles/catalog.h"

/*
 * @spans are those of the thread @tid, in order. Page faults may be written some
 * time after they end: @look_ahead is for spans that no sleep brings to an end.
 */
void overlay_apply(GArray *spans, const struct history *history,
		   struct catalog *catalog, uint32_t tid, bool look_ahead);

/* The span that the interrupt or the page faults at @position took. */
struct span overlay_span(const struct history *history, struct catalog *catalog,
			 uint64_t position);

#endif /* MARKCTL_CYCLES_OVERLAY_H */
