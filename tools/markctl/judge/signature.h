/* SPDX-License-Identifier: MIT */
/*
 * A signature names a finding in a way that outlasts a rebuild. It has the
 * program's own function, what that called, and its nearest callers. It has no
 * line, address, template argument or library version.
 */
#ifndef MARKCTL_JUDGE_SIGNATURE_H
#define MARKCTL_JUDGE_SIGNATURE_H

#include "model.h"

/* The callee, the function and two callers, so that wrappers hide no new site. */
#define SIGNATURE_NAMES 4

/* As text: "alloc at strdup < log_state < loop < main". */
#define SIGNATURE_AT " at "
#define SIGNATURE_SEPARATOR " < "

struct signature {
	enum event event;
	unsigned int length; /* 0 if there is no stack */
	/* The index of the program's own function: 0 for a fault, else 1. */
	unsigned int own;
	const char *names[SIGNATURE_NAMES]; /* innermost first; all interned */
	/* From @own on, the frames that have those names. */
	const struct frame *frames[SIGNATURE_NAMES];
	bool by_address; /* a stripped program gave no names, only addresses */
};

/* Keeps the names of a run's frames, which are slow to make. */
struct signer {
	const struct run *run;
	const char **names; /* by label */
};

struct signer signer_for(const struct run *run);
void signer_clear(struct signer *signer);

struct signature signature_of(struct signer *signer, enum event event,
			      const struct sample *sample);

/* To be freed. */
char *signature_text(const struct signature *signature);

/*
 * A hash of the source lines of the first @length names, which tells apart the
 * sites that share a signature in one build. It is the same for all without lines.
 */
uint64_t signature_lines(const struct signature *signature,
			 unsigned int length);

#endif /* MARKCTL_JUDGE_SIGNATURE_H */
