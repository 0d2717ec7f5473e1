/* SPDX-License-Identifier: MIT */
/* Parts of a run, as `show --format json` has them. */
#ifndef MARKCTL_REPORT_JSON_H
#define MARKCTL_REPORT_JSON_H

#include <jansson.h>

#include "report/sites.h"

json_t *json_of_site(const struct run *run, const struct site *site);

/* An object with the keys "place" and "stack". */
json_t *json_of_stack(const struct run *run, uint32_t stack);

#endif /* MARKCTL_REPORT_JSON_H */
