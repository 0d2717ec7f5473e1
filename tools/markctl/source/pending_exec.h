/* SPDX-License-Identifier: MIT */
/* Programs that have been started, and have not yet said hello. */
#ifndef MARKCTL_SOURCE_PENDING_EXEC_H
#define MARKCTL_SOURCE_PENDING_EXEC_H

#include "model.h"
#include "run/protocol.h"

struct awaited;

/* @match is the list of --match, or NULL. */
struct awaited *awaited_new(struct run *run, const char *match);

/* Takes any news, hellos too. @sender is the pid as markctl sees it. */
void awaited_hear(struct awaited *awaited, const struct news *news, int sender);

/* Process @pid has been found running @path, which has said no hello. */
void awaited_find(struct awaited *awaited, int pid, const char *path);

/* Notes those that run on in silence. */
void awaited_poll(struct awaited *awaited);

/* Gives the run a note for each that never came, and frees @awaited. */
void awaited_finish(struct awaited *awaited);

/* The refusal for a program whose file has the fault @reason. */
#define AWAITED_REFUSAL "%s %s, so its malloc is not under markctl's control"

#endif /* MARKCTL_SOURCE_PENDING_EXEC_H */
