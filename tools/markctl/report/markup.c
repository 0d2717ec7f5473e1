// SPDX-License-Identifier: MIT
/* Escapes a run's texts. They reach HTML, SVG and XML by no other way. */
#include "report/page.h"
#include "symbols/frame.h"

void markup(FILE *out, const char *format, ...)
{
	g_autofree char *text = NULL;
	va_list arguments;

	va_start(arguments, format);
	text = g_markup_vprintf_escaped(format, arguments);
	va_end(arguments);
	fputs(text, out);
}

void markup_captured(FILE *out, const char *style, struct capture *capture)
{
	g_autofree char *text = capture_end(capture);

	markup(out, "<p class='%s'>%s</p>\n", style, text);
}

void markup_stack(const struct printer *page, const char *heading,
		  uint32_t whole, uint32_t first)
{
	uint32_t own = stack_own_part(page->run, whole);

	if (!first)
		return;
	markup(page->out, "<div class='stack'><h4>%s</h4><ol>\n", heading);
	for (uint32_t at = first; at; at = run_caller(page->run, at)) {
		const struct frame *frame = run_frame(page->run, at);
		g_autofree char *function = frame_brief(frame);
		g_autofree char *position = frame_position(frame);

		markup(page->out,
		       "<li class='%s' title='%s'>%s <span>%s%s</span></li>\n",
		       at == own			   ? "own" :
		       frame_owner(frame) <= OWNER_RUNTIME ? "runtime" :
							     "",
		       frame->file	     ?:
			       frame->object ?:
					       "",
		       function, position ?: "",
		       frame->inlined ? " (inlined)" : "");
	}
	fputs("</ol></div>\n", page->out);
}
