// SPDX-License-Identifier: MIT
/* Folded stacks: "main;parse;malloc 12", as flame graph tools take them. */
#include <inttypes.h>

#include "report/view.h"
#include "report/format.h"

/* Each name with the semicolon that follows it, and none of its own. */
static GPtrArray *separated_names(const struct view *view)
{
	GPtrArray *names = g_ptr_array_new_with_free_func(g_free);

	for_each_item(const struct function, function, view->functions) {
		GString *name = g_string_new(function->name);

		g_string_replace(name, ";", "\\x3b", 0);
		g_ptr_array_add(names,
				g_string_free(g_string_append_c(name, ';'),
					      false));
	}
	return names;
}

void format_folded(const struct request *request, FILE *out)
{
	struct view *view = view_new(request->run, request->event);
	g_autoptr(GPtrArray) names = separated_names(view);
	g_autoptr(GString) path = g_string_new(NULL);
	g_autofree size_t *starts = g_new0(size_t, view->levels + 1);

	for_each_item(const struct view_node, node, view->nodes) {
		g_string_truncate(path, starts[node->depth]);
		g_string_append(path, names->pdata[node->function]);
		starts[node->depth + 1] = path->len;
		if (!node->self)
			continue;
		fwrite(path->str, 1, path->len - 1, out);
		if (fprintf(out, " %" PRIu64 "\n", node->self) < 0)
			break;
	}
	view_free(view);
}
