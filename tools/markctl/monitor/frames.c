// SPDX-License-Identifier: MIT
/* Names the frames of a watched program, whose code may move or load late. */
#include "monitor/libraries.h"
#include "monitor/within.h"
#include "symbols/flow.h"
#include "symbols/traits.h"

static uint64_t resolve(const struct image *image, uint64_t frame)
{
	return libraries_resolve(image->libraries,
				 within_unmoved(image, frame));
}

struct code image_code(const struct image *image, struct symbols *symbols)
{
	return (struct code){ symbols, image->objects, image, resolve,
			      within_stub_function };
}

uint32_t frames_name(struct symbols *symbols, const struct image *image,
		     const __u64 *frames, unsigned int depth)
{
	struct frames_path path = {};
	struct code code;

	if (!image)
		return TREE_ROOT;
	code = image_code(image, symbols);
	while (depth--)
		frames_step(&code, &path, frames[depth]);
	frames_step(&code, &path, 0);
	return path.stack;
}

bool frames_in_period_wait(const struct image *image, const __u64 *frames,
			   unsigned int depth)
{
	while (image && depth--) {
		const struct code code = image_code(image, NULL);
		uint64_t frame =
			libraries_resolve(image->libraries, frames[depth]);
		struct object *object = code_object_of(&code, frame).symbols;
		const struct traits *traits;

		if (MARKPOOL_FRAME_KIND(frame) != MARKPOOL_KIND_CODE || !object)
			continue;
		traits = object_traits(object, !MARKPOOL_CODE_OBJECT(frame));
		if (MARKPOOL_CODE_VADDR(frame) - traits->period_wait <
		    traits->period_wait_size)
			return true;
	}
	return false;
}

static bool frame_leads_to(const struct image *image, uint64_t from,
			   uint64_t to)
{
	const struct code code = image_code(image, NULL);
	const struct code_object object = code_object_of(&code, from);
	struct binary *binary;

	if (MARKPOOL_FRAME_KIND(from) != MARKPOOL_KIND_CODE ||
	    from - MARKPOOL_CODE_VADDR(from) != to - MARKPOOL_CODE_VADDR(to) ||
	    !object.symbols || object.hidden)
		return false;
	binary = object_binary(object.symbols);
	return binary && flow_leads_to(binary, MARKPOOL_CODE_VADDR(from),
				       MARKPOOL_CODE_VADDR(to));
}

bool frames_lead_to(const struct image *image, const __u64 *from,
		    unsigned int from_depth, const __u64 *to,
		    unsigned int to_depth)
{
	while (image && from_depth-- && to_depth--) {
		if (frame_leads_to(image, resolve(image, from[from_depth]),
				   resolve(image, to[to_depth])))
			return true;
		if (from[from_depth] != to[to_depth])
			break;
	}
	return false;
}
