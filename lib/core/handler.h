/* SPDX-License-Identifier: MIT */
/* The way from a raise to its try. */
#ifndef MARK_CORE_HANDLER_H
#define MARK_CORE_HANDLER_H

#include <mark/exception.h>

/* Runs the deferred calls inside @handler, and resumes at its catches. */
MARK_NORETURN void mark_unwind(struct mark_handler *handler);

/* Makes the mark_context_save() that filled @context return again, with 1. */
MARK_NORETURN void mark_context_restore(const struct mark_context *context);

#endif /* MARK_CORE_HANDLER_H */
