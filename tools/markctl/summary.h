/* SPDX-License-Identifier: MIT */
/* What a person needs to know of a run, the verdict first. */
#ifndef MARKCTL_SUMMARY_H
#define MARKCTL_SUMMARY_H

#include <stdio.h>

#include "model.h"

void summary_print(const struct run *run, FILE *out);

#endif /* MARKCTL_SUMMARY_H */
