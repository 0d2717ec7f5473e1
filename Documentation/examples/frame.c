// SPDX-License-Identifier: MIT
/* An alloca whose size comes from outside, and may be too large. */
#include <stdio.h>

#include <mark.h>

static void filter(size_t samples)
{
	MARK_FRAME;
	float *window = mark_alloca(samples * sizeof(*window));

	for (size_t i = 0; i < samples; i++)
		window[i] = 0;
	printf("filtered %zu samples\n", samples);
}

int main(void)
{
	if (mark_alloca_init(NULL, 64 << 10))
		return 1;
	MARK_TRY {
		filter(4096);
		filter(1 << 20);
	}
	MARK_CATCH(mark_storage_error, e) {
		puts(e->message);
	}
	MARK_END;
	return 0;
}
