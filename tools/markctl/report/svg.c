// SPDX-License-Identifier: MIT
/* A flame graph: one SVG file that needs no other, and reads well unscripted. */
#include <inttypes.h>
#include <mark/units.h>

#include "report/format.h"
#include "report/page.h"
#include "report/view.h"

/* In pixels. The picture scales to the width of its window. */
#define WIDTH 1200
#define MARGIN 16
#define INNER_WIDTH (WIDTH - 2 * MARGIN)
#define HEAD_HEIGHT 72
#define FOOT_HEIGHT 40
#define ROW_HEIGHT 19
#define PADDING 4
#define LETTER_WIDTH 7.25
#define TITLE_LETTERS 72

/* A frame with less than one part in this many is not drawn. */
#define RESOLUTION 10000

EMBED(flame_script, "flame.js");

static const char style[] =
	":root{width:100%;height:auto}\n"
	"text{font:12px 'DejaVu Sans Mono',Menlo,Consolas,monospace;fill:#1f2328}\n"
	"#title{font-size:17px;font-weight:bold}\n"
	".quiet{fill:#656d76}\n"
	"#frames g,#reset{cursor:pointer}\n"
	"#frames rect{stroke:#fff;stroke-width:.4}\n"
	"#frames text{pointer-events:none}\n"
	"#frames g:hover rect{stroke:#1f2328;stroke-width:1}\n"
	"#reset{fill:#0969da}\n"
	"#matched{fill:#8250df}\n"
	"#search{width:100%;height:100%;box-sizing:border-box;padding:0 8px;"
	"font:13px sans-serif;border:1px solid #d0d7de;border-radius:6px}\n"
	".hidden{display:none}\n"
	".caller{opacity:.5}\n"
	".found rect{fill:#d2a8ff}\n";

/* The colour tells whose code it is, and its shade sets neighbours apart. */
static const struct palette {
	const char *legend;
	unsigned int hue;
	unsigned int saturation;
	unsigned int lightness;
} palettes[] = {
	[OWNER_PROGRAM] = { "program", 10, 95, 70 },
	[OWNER_LIBRARY] = { "libraries", 32, 96, 64 },
	[OWNER_RUNTIME] = { "runtime", 202, 70, 75 },
	[OWNER_MARKPOOL] = { "markpool", 145, 50, 66 },
}, neutral = { NULL, 210, 14, 84 };

struct canvas {
	FILE *out;
	const struct view *view;
	enum event event;
	unsigned int bottom; /* the top edge of the lowest row */
};

static void print_fill(FILE *out, const struct palette *palette, guint shade)
{
	fprintf(out, "fill=\"hsl(%u,%u%%,%u%%)\"", palette->hue + shade % 13,
		palette->saturation, palette->lightness + shade / 13 % 9);
}

/* Shortens @text to @most letters, as fit() in flame.js does after a zoom. */
static void print_fitted(FILE *out, const char *text, long most)
{
	if (g_utf8_strlen(text, -1) <= most) {
		markup(out, "%s", text);
	} else if (most >= 3) {
		g_autofree char *start = g_utf8_substring(text, 0, most - 1);

		markup(out, "%s\u2026", start);
	}
}

static void print_tooltip(const struct canvas *canvas,
			  const struct function *function, const char *brief,
			  uint64_t weight)
{
	FILE *out = canvas->out;

	markup(out, "<title>%s\n%s, %.2f%%", brief,
	       canvas->event == EVENT_HELD ?
		       mark_format_size(weight).text :
		       text_amount(weight, event_nouns[canvas->event]).text,
	       view_percent(canvas->view, weight));
	if (function->object)
		markup(out, "\n%s", text_basename(function->object));
	if (!g_str_equal(brief, function->name))
		markup(out, "\n%s", function->name);
	fputs("</title>", out);
}

static void draw_frame(const struct canvas *canvas,
		       const struct function *function, unsigned int row,
		       uint64_t start, uint64_t weight)
{
	g_autofree char *brief = brief_name(function->name);
	double x =
		MARGIN + view_percent(canvas->view, start) * INNER_WIDTH / 100;
	double width = view_percent(canvas->view, weight) * INNER_WIDTH / 100;
	unsigned int y = canvas->bottom - row * ROW_HEIGHT;
	FILE *out = canvas->out;

	fprintf(out,
		"<g data-start=\"%" PRIu64 "\" data-weight=\"%" PRIu64 "\">",
		start, weight);
	print_tooltip(canvas, function, brief, weight);
	fprintf(out,
		"<rect x=\"%.1f\" y=\"%u\" width=\"%.1f\" height=\"%d\" rx=\"2\" ",
		x, y, width, ROW_HEIGHT - 1);
	print_fill(out,
		   function->object ? &palettes[function->owner] : &neutral,
		   g_str_hash(function->name));
	fprintf(out, "/><text x=\"%.0f\" y=\"%u\">", x + PADDING, y + 13);
	print_fitted(out, brief, (long)((width - 2 * PADDING) / LETTER_WIDTH));
	fputs("</text></g>\n", out);
}

static bool is_drawn(const struct view *view, const struct view_node *node)
{
	return node->total > (view->total - 1) / RESOLUTION;
}

static void draw_frames(const struct canvas *canvas)
{
	const struct function all = { .name = (char *)"all" };
	const struct view *view = canvas->view;
	uint64_t start = 0;

	fprintf(canvas->out,
		"<g id=\"frames\" data-left=\"%d\" data-width=\"%d\" data-letter=\"%g\" data-padding=\"%d\">\n",
		MARGIN, INNER_WIDTH, LETTER_WIDTH, PADDING);
	draw_frame(canvas, &all, 0, 0, view->total);
	for_each_item(const struct view_node, node, view->nodes) {
		if (is_drawn(view, node))
			draw_frame(canvas, view_function(view, node->function),
				   node->depth + 1, start, node->total);
		start += node->self;
	}
	fputs("</g>\n", canvas->out);
}

static void draw_head(const struct canvas *canvas, const struct run *run)
{
	g_autofree char *totals = totals_text(run, canvas->event);
	const int search_width = 240, search_x = WIDTH - MARGIN - search_width;
	FILE *out = canvas->out;

	fprintf(out, "<text id=\"title\" x=\"%d\" y=\"30\">", MARGIN);
	print_fitted(out, run_title(run), TITLE_LETTERS);
	fprintf(out,
		"</text>\n<text class=\"quiet\" x=\"%d\" y=\"52\">%s</text>\n",
		MARGIN, totals);
	fprintf(out,
		"<text id=\"reset\" class=\"hidden\" x=\"%d\" y=\"30\" text-anchor=\"end\">Reset zoom</text>\n",
		search_x - MARGIN);
	fprintf(out,
		"<text id=\"matched\" x=\"%d\" y=\"56\" text-anchor=\"end\"/>\n",
		WIDTH - MARGIN);
	fprintf(out,
		"<foreignObject x=\"%d\" y=\"12\" width=\"%d\" height=\"28\">",
		search_x, search_width);
	fputs("<input xmlns=\"http://www.w3.org/1999/xhtml\" id=\"search\" placeholder=\"Search\"/></foreignObject>\n",
	      out);
}

static void draw_foot(const struct canvas *canvas)
{
	const int entry_width = 100;
	unsigned int y = canvas->bottom + ROW_HEIGHT + 24;
	int x = WIDTH - MARGIN;
	FILE *out = canvas->out;

	fprintf(out,
		"<text id=\"details\" class=\"quiet\" x=\"%d\" y=\"%u\">%s</text>\n",
		MARGIN, y, "Click to zoom, / to search, Esc to reset");
	for (size_t owner = 0; owner < G_N_ELEMENTS(palettes); owner++) {
		x -= entry_width;
		fprintf(out,
			"<rect x=\"%d\" y=\"%u\" width=\"12\" height=\"12\" rx=\"2\" ",
			x, y - 10);
		print_fill(out, &palettes[owner], 0);
		fprintf(out,
			"/><text class=\"quiet\" x=\"%d\" y=\"%u\">%s</text>\n",
			x + 18, y, palettes[owner].legend);
	}
}

void format_svg(const struct request *request, FILE *out)
{
	struct view *view = view_new(request->run, request->event);
	struct canvas canvas = { out, view, request->event, HEAD_HEIGHT };
	unsigned int height;

	for_each_item(const struct view_node, node, view->nodes)
		if (is_drawn(view, node))
			canvas.bottom = MAX(canvas.bottom,
					    HEAD_HEIGHT + (node->depth + 1) *
								  ROW_HEIGHT);
	height = canvas.bottom + ROW_HEIGHT + FOOT_HEIGHT;
	fprintf(out,
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" viewBox=\"0 0 %d %u\">\n",
		WIDTH, height, WIDTH, height);
	fprintf(out, "<style>\n%s</style>\n", style);
	fputs("<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n", out);
	draw_head(&canvas, request->run);
	draw_frames(&canvas);
	draw_foot(&canvas);
	fprintf(out, "<script><![CDATA[\n%s]]></script>\n</svg>\n",
		flame_script);
	view_free(view);
}
