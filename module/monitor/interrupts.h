/* SPDX-License-Identifier: GPL-2.0-only */
/* What tells a recorder of interrupts and page faults, and takes its samples. */
#ifndef MARKPOOL_MONITOR_INTERRUPTS_H
#define MARKPOOL_MONITOR_INTERRUPTS_H

#include <linux/interrupt.h>

#include "sensing.h"

void markpool_record_fault_start(void);
void markpool_record_fault(struct markpool_sensing *sensing, bool in_kernel);
void markpool_record_faults_end(const struct markpool_member *member);

void markpool_record_irq(void *unused, int irq, struct irqaction *action);
void markpool_record_irq_end(void *unused, int irq, struct irqaction *action,
			     int result);
void markpool_record_softirq(void *unused, unsigned int number);
void markpool_record_softirq_end(void *unused, unsigned int number);
void markpool_record_vector(void *unused, int vector);
void markpool_record_vector_end(void *name, int vector);

#endif /* MARKPOOL_MONITOR_INTERRUPTS_H */
